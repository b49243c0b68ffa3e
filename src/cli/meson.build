cli_uses = [clients, collectors, diagnose, serve, topology, json, yaml]
cli_library = static_library(
  'cli',
  'collection.cpp',
  'config.cpp',
  'configured.cpp',
  'decode_optics.cpp',
  'decode_sflow.cpp',
  'flags.cpp',
  'label.cpp',
  'metrics.cpp',
  'optics_json.cpp',
  'optics_text.cpp',
  'run.cpp',
  'sflow_report.cpp',
  'status.cpp',
  'status_json.cpp',
  'status_tables.cpp',
  'table.cpp',
  'top.cpp',
  dependencies: cli_uses,
  pic: false,
)
cli = declare_dependency(link_with: cli_library, dependencies: cli_uses)
