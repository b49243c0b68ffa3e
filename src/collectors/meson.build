collectors_uses = [formats, inventory]
collectors_library = static_library(
  'collectors',
  'devlink/client.cpp',
  'devlink/devlink.cpp',
  'lock_budget.cpp',
  'optics/driver.cpp',
  'optics/optics.cpp',
  'optics/reader.cpp',
  'optics/samples.cpp',
  'pci/path.cpp',
  'pci/pci.cpp',
  'pci/sensors.cpp',
  dependencies: collectors_uses,
  pic: false,
)
collectors = declare_dependency(link_with: collectors_library, dependencies: collectors_uses)
