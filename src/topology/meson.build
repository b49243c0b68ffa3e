topology_uses = [formats, clients, json, zlib]
topology_library = static_library(
  'topology',
  'label/evidence.cpp',
  'label/keys.cpp',
  'label/rails.cpp',
  'label/sidecar.cpp',
  'label/verdict.cpp',
  'map.cpp',
  'map_lines.cpp',
  'map_write.cpp',
  'names.cpp',
  dependencies: topology_uses,
  pic: false,
)
topology = declare_dependency(link_with: topology_library, dependencies: topology_uses)
