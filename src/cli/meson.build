cli_uses = [collectors, diagnose, serve, json, yaml]
cli_library = static_library(
  'cli',
  'collection.cpp',
  'config.cpp',
  'metrics.cpp',
  'run.cpp',
  'status.cpp',
  'status_json.cpp',
  'status_tables.cpp',
  'table.cpp',
  dependencies: cli_uses,
  pic: false,
)
cli = declare_dependency(link_with: cli_library, dependencies: cli_uses)
