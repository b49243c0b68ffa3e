# libFuzzer is Clang's, so these link only in `packaging/build fuzz`. Each has its highest layers.
fuzz_targets = {
  'config': [cli],
  'files': [collectors],
  'host': [collectors],
  'import': [topology],
  'map': [topology],
  'neighbors': [formats],
  'netlink': [collectors],
  'nvidia': [collectors],
  'optics': [collectors],
  'probe': [probe],
  'replies': [cli],
  'request': [serve],
  'sflow': [collectors],
  'sheet': [diagnose],
  'snapshot': [diagnose],
}

foreach name, layers : fuzz_targets
  executable(
    'fuzz-' + name,
    name + '.cpp',
    dependencies: layers,
    # replies.cpp has its own http::exchange(), and the first definition wins.
    link_args: ['-fsanitize=fuzzer', '-Wl,--allow-multiple-definition'],
    build_by_default: false,
  )
endforeach
