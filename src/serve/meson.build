subdir('web')
web_files = custom_target(
  input: web_sources,
  output: 'web_files.inc',
  command: [find_program('embed'), '@INPUT@'],
  capture: true,
)

serve_uses = [diagnose, sys, httplib, json, openssl, isal]
serve_library = static_library(
  'serve',
  'api.cpp',
  'channel.cpp',
  'connection.cpp',
  'credentials.cpp',
  'exposition.cpp',
  'negotiation.cpp',
  'page.cpp',
  'recorder_api.cpp',
  'routes.cpp',
  'server.cpp',
  'web.cpp',
  web_files,
  dependencies: serve_uses,
  pic: false,
)
serve = declare_dependency(link_with: serve_library, dependencies: serve_uses)
