core_uses = [headers]
core_library = static_library(
  'core',
  'batch.cpp',
  'result.cpp',
  'settings.cpp',
  'text.cpp',
  dependencies: core_uses,
  pic: false,
)
core = declare_dependency(link_with: core_library, dependencies: core_uses)
