topology_uses = [formats, clients, json, zlib]
topology_library = static_library(
  'topology',
  'map.cpp',
  'map_lines.cpp',
  'map_write.cpp',
  'names.cpp',
  dependencies: topology_uses,
  pic: false,
)
topology = declare_dependency(link_with: topology_library, dependencies: topology_uses)
