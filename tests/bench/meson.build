benchmarks = [
  executable('bench-floor', 'floor.cpp', build_by_default: false),
  executable(
    'bench-flows-simulate',
    'flows/simulate.cpp',
    include_directories: '../unit',
    dependencies: collectors,
    link_args: program_link_args,
    build_by_default: false,
  ),
  executable(
    'bench-hw-counters',
    'hw_counters.cpp',
    dependencies: collectors,
    link_args: program_link_args,
    build_by_default: false,
  ),
  executable(
    'bench-link-pass',
    'link_pass.cpp',
    dependencies: collectors,
    link_args: program_link_args,
    build_by_default: false,
  ),
  executable(
    'bench-probe-wake',
    'probe_wake.cpp',
    dependencies: probe,
    link_args: program_link_args,
    build_by_default: false,
  ),
  executable(
    'bench-recorder',
    'recorder.cpp',
    include_directories: '../unit',
    dependencies: diagnose,
    link_args: program_link_args,
    build_by_default: false,
  ),
  executable(
    'bench-sflow',
    'sflow_load.cpp',
    dependencies: collectors,
    link_args: program_link_args,
    build_by_default: false,
  ),
]
alias_target('benchmarks', benchmarks)
