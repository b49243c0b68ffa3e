project(
  'fabricscope',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++20',
    'optimization=2',
    'debug=false',
    'warning_level=2',
    # Most of a file's time goes to templates that its neighbours instantiate too.
    'unity=on',
    'unity_size=16',
  ],
)

cpp = meson.get_compiler('cpp')
static = get_option('static')

# GCC fuses a multiplication and an addition there, and a margin of 10 dB is then not quite 10.
if host_machine.cpu_family() == 'aarch64'
  add_project_arguments('-ffp-contract=off', language: 'cpp')
endif

add_project_arguments(
  '-Wshadow',
  '-Wconversion',
  '-Wno-sign-conversion',
  '-Wnon-virtual-dtor',
  '-Wno-missing-field-initializers',
  cpp.get_supported_arguments('-Wno-subobject-linkage'),  # wrong in a unity build
  '-D_GLIBCXX_ASSERTIONS',
  '-fstack-protector-strong',
  '-ffunction-sections',
  '-fdata-sections',
  '-fPIE',
  language: 'cpp',
)
# -z noexecstack and -z now harden the binary. lld links in a fifth of the time.
add_project_link_arguments(
  '-Wl,--gc-sections,-z,now,-z,noexecstack',
  cpp.get_supported_link_arguments('-fuse-ld=lld'),
  language: 'cpp',
)
program_link_args = static ? ['-static-pie'] : ['-pie']
# Fewer resident pages: relocations are packed, and code that seldom runs is kept apart. Addresses
# and file offsets agree to 64 KiB, or the window that a fault maps would straddle cached folios.
compact = [
  '-fuse-ld=lld',
  '-Wl,--pack-dyn-relocs=relr,-z,keep-text-section-prefix,-z,max-page-size=65536',
]
if static and cpp.has_header_symbol('elf.h', 'DT_RELR') and cpp.has_multi_link_arguments(compact)
  program_link_args += compact
endif

library_kwargs = {'static': static, 'include_type': 'system'}
threads = dependency('threads')
fmt = dependency('fmt', kwargs: library_kwargs)
mnl = dependency('libmnl', kwargs: library_kwargs)
nl = dependency('libnl-3.0', kwargs: library_kwargs)
json = dependency('nlohmann_json', kwargs: library_kwargs)
prometheus = dependency('prometheus-cpp-core', kwargs: library_kwargs)
# The server derives from two of its classes, which change between minor versions.
httplib = dependency('cpp-httplib', version: ['>=0.18.3', '<0.19'], kwargs: library_kwargs)
openssl = dependency('openssl', version: '>=3', kwargs: library_kwargs)
isal = dependency('libisal', kwargs: library_kwargs)
zlib = dependency('zlib', kwargs: library_kwargs)
yaml = dependency('yaml-cpp', kwargs: library_kwargs)
libyaml = dependency('yaml-0.1', kwargs: library_kwargs)
cli11 = dependency('CLI11', kwargs: library_kwargs)
libbpf = dependency('libbpf', version: '>=1.1', kwargs: library_kwargs)
umad = dependency('libibumad', kwargs: library_kwargs)
verbs = dependency('libibverbs', kwargs: library_kwargs)

subdir('bpf')
subdir('src')
program = executable(
  'fabricscope',
  'src/cli/main.cpp',
  dependencies: [cli, cli11],
  # packaging/notices.py reads the map.
  link_args: [program_link_args, '-Wl,-Map=fabricscope.map'],
  install: true,
)
subdir('packaging')
if get_option('tests')
  subdir('tests')
endif
