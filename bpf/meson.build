# Nothing here comes from the kernel of the machine that builds.
clang = find_program('clang-19', 'clang')
bpftool = find_program('bpftool', '/usr/sbin/bpftool')
bpf_arch = {'x86_64': 'x86', 'aarch64': 'arm64'}[host_machine.cpu_family()]
# Only GCC knows the flag.
asked = run_command(cpp.cmd_array(), '-print-multiarch', check: false)
multiarch = asked.returncode() == 0 ? asked.stdout().strip() : host_machine.cpu() + '-linux-gnu'
# In a cross build, the other processor's kernel headers are beside these.
bpf_headers = libbpf.get_variable('includedir')

bpf_object = custom_target(
  input: 'flows.bpf.c',
  output: 'flows.bpf.o',
  depfile: 'flows.bpf.d',
  command: [
    clang, '--target=bpf', '-mcpu=v3', '-O2', '-g', '-Wall', '-Werror', '-Wno-missing-braces',
    '-D__TARGET_ARCH_' + bpf_arch, '-I' + bpf_headers,
    '-idirafter', bpf_headers / multiarch, '-idirafter', '/usr/include' / multiarch,
    '-fdebug-compilation-dir=.',
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)
# Linking leaves out the DWARF and keeps the BTF.
bpf_linked = custom_target(
  input: bpf_object,
  output: 'flows.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
)
bpf_skeleton = custom_target(
  input: bpf_linked,
  output: 'flows.skel.h',
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'flows_bpf'],
  capture: true,
)
bpf = declare_dependency(
  sources: bpf_skeleton,
  dependencies: [libbpf, verbs.partial_dependency(compile_args: true)],
  include_directories: include_directories('..'),
)
