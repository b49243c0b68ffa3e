executable(
  'owner-of',
  'owner_of.cpp',
  dependencies: owners,
  link_args: '-pie',
  build_by_default: false,
)
