# libFuzzer is clang's, so these link only in `packaging/build fuzz`. They take single objects and
# not whole libraries, which keeps that build short.
fuzzed = [
  core_library.extract_objects('batch.cpp', 'result.cpp', 'settings.cpp', 'text.cpp'),
  formats_library.extract_objects(
    'capture.cpp',
    'drop_reasons.cpp',
    'nvidia/address.cpp',
    'nvidia/kernel_log.cpp',
    'nvidia/nvlink.cpp',
    'nvidia/smi.cpp',
    'nvidia/xids.cpp',
    'packet.cpp',
    'probe_message.cpp',
    'sflow/datagram.cpp',
    'subnet.cpp',
  ),
  collectors_library.extract_objects(
    'drops/recent.cpp',
    'gpu/ledger.cpp',
    'sflow/allow_list.cpp',
    'sflow/drop_table.cpp',
    'sflow/intake.cpp',
    'sflow/ledger.cpp',
    'sflow/names.cpp',
    'sflow/port_readings.cpp',
    'sflow/sequence.cpp',
    'sflow/series.cpp',
  ),
  probe_library.extract_objects('doorkeeper.cpp', 'statistics.cpp', 'watch.cpp'),
]

foreach name : ['capture', 'nvidia', 'packet', 'probe', 'sflow']
  executable(
    'fuzz-' + name,
    name + '.cpp',
    objects: fuzzed,
    dependencies: headers,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
