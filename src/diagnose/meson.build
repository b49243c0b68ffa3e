diagnose_uses = [core, owners, formats, json]
diagnose_library = static_library(
  'diagnose',
  'evidence.cpp',
  'evidence_json.cpp',
  'evidence_of.cpp',
  'link_status.cpp',
  'neighbor_status.cpp',
  'peaks.cpp',
  'port_status.cpp',
  'recording.cpp',
  'victims.cpp',
  'window.cpp',
  dependencies: diagnose_uses,
  pic: false,
)
diagnose = declare_dependency(link_with: diagnose_library, dependencies: diagnose_uses)
