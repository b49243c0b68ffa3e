configure_file(
  input: 'version.hpp.in',
  output: 'version.hpp',
  configuration: {
    'version': meson.project_version(),
    'compiler': cpp.get_id() + ' ' + cpp.version(),
  },
)

core_uses = [headers, prometheus]
core_library = static_library(
  'core',
  'batch.cpp',
  'history.cpp',
  'history_frames.cpp',
  'pass.cpp',
  'registry.cpp',
  'result.cpp',
  'scheduler.cpp',
  'settings.cpp',
  'snapshot.cpp',
  'telemetry.cpp',
  'text.cpp',
  'worker.cpp',
  dependencies: core_uses,
  pic: false,
)
core = declare_dependency(link_with: core_library, dependencies: core_uses)
