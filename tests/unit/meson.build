unit_tests = files(
  'batch_test.cpp',
  'check_settings_test.cpp',
  'check_test.cpp',
  'config_test.cpp',
  'drops_test.cpp',
  'eeprom_test.cpp',
  'evidence_fixture.cpp',
  'exposition_test.cpp',
  'flows_test.cpp',
  'inventory_test.cpp',
  'link_test.cpp',
  'neighbors_test.cpp',
  'netdevs_test.cpp',
  'netlink_test.cpp',
  'optics_test.cpp',
  'owners_test.cpp',
  'pci_test.cpp',
  'probe_test.cpp',
  'properties_test.cpp',
  'rdma_test.cpp',
  'recorder_test.cpp',
  'settings_test.cpp',
  'sflow_test.cpp',
  'sheet_test.cpp',
  'snapshot_test.cpp',
  'subprocess_test.cpp',
  'tenants_test.cpp',
  'text_test.cpp',
  'topology_domains_test.cpp',
  'topology_map_test.cpp',
  'topology_stability_test.cpp',
)

# These run under ThreadSanitizer too, and need few enough layers to make that build short.
thread_tests = files(
  'core_test.cpp',
  'server_test.cpp',
)

catch2 = dependency('catch2', include_type: 'system')
# The code under test is optimised; doing the same to Catch2's macros triples the build.
test_kwargs = {'override_options': ['optimization=0'], 'build_by_default': false}

# Apart from the tests, since it defines a macro before it includes Catch2.
catch2_main = static_library('main', 'main.cpp', dependencies: catch2, pic: false, kwargs: test_kwargs)

executable(
  'unit-tests',
  ['fixture.cpp', unit_tests, thread_tests],
  cpp_pch: 'pch/tests.hpp',
  link_with: catch2_main,
  dependencies: [cli, catch2],
  kwargs: test_kwargs,
)
executable(
  'thread-tests',
  ['fixture.cpp', thread_tests],
  link_with: catch2_main,
  dependencies: [inventory, server, catch2],
  kwargs: test_kwargs,
)
