executable(
  'owner-of',
  'owner_of.cpp',
  dependencies: owners,
  link_args: '-pie',
  build_by_default: false,
)
executable(
  'infiniband-neighbors',
  'infiniband_neighbors.cpp',
  dependencies: collectors,
  # ibsim's preloaded library must see the state of the libibumad that is linked in here.
  link_args: ['-pie', '-Wl,--export-dynamic-symbol=umad_*'],
  build_by_default: false,
)
