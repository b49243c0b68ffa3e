unit_tests = files(
  'batch_test.cpp',
  'eeprom_test.cpp',
  'inventory_test.cpp',
  'netdevs_test.cpp',
  'netlink_test.cpp',
  'optics_test.cpp',
  'owners_test.cpp',
  'pci_test.cpp',
  'settings_test.cpp',
  'subprocess_test.cpp',
  'text_test.cpp',
)

executable(
  'unit-tests',
  'main.cpp',
  'fixture.cpp',
  unit_tests,
  dependencies: [cli, dependency('catch2', include_type: 'system')],
  # The code under test is optimised; doing the same to Catch2's macros triples the build.
  override_options: ['optimization=0'],
  link_args: '-pie',
  build_by_default: false,
)
