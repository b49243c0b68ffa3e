subdir('web')

topology_uses = [formats, clients, json, zlib]
topology_library = static_library(
  'topology',
  'discover.cpp',
  'domains.cpp',
  'export_graph.cpp',
  'export_html.cpp',
  'export_schedulers.cpp',
  'heritage.cpp',
  'label/condition.cpp',
  'label/evidence.cpp',
  'label/health.cpp',
  'label/keys.cpp',
  'label/rails.cpp',
  'label/sidecar.cpp',
  'label/verdict.cpp',
  'map.cpp',
  'map_lines.cpp',
  'map_write.cpp',
  'names.cpp',
  'oddities.cpp',
  'order.cpp',
  'readings.cpp',
  'store.cpp',
  'vote.cpp',
  map_page_row,
  cpp_pch: '../pch/common.hpp',
  dependencies: topology_uses,
  pic: false,
)
topology = declare_dependency(link_with: topology_library, dependencies: topology_uses)
