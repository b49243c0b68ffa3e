inventory_uses = [sys]
inventory_library = static_library(
  'inventory',
  'inventory.cpp',
  'netdevs.cpp',
  'ports.cpp',
  'state_dir.cpp',
  'tenants.cpp',
  dependencies: inventory_uses,
  pic: false,
)
inventory = declare_dependency(link_with: inventory_library, dependencies: inventory_uses)
