subdir('web')
web_files = custom_target(
  input: web_sources,
  output: 'web_files.inc',
  command: [find_program('embed'), '@INPUT@'],
  capture: true,
)

# The sockets know nothing of what is served, and are tested without it.
server_uses = [sys, openssl]
server_library = static_library(
  'server',
  'channel.cpp',
  'connection.cpp',
  'credentials.cpp',
  'server.cpp',
  dependencies: server_uses,
  pic: false,
)
server = declare_dependency(link_with: server_library, dependencies: server_uses)

serve_uses = [server, diagnose, httplib, json, isal]
serve_library = static_library(
  'serve',
  'api.cpp',
  'exposition.cpp',
  'negotiation.cpp',
  'page.cpp',
  'recorder_api.cpp',
  'routes.cpp',
  'web.cpp',
  web_files,
  dependencies: serve_uses,
  pic: false,
)
serve = declare_dependency(link_with: serve_library, dependencies: serve_uses)
