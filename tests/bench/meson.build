benchmarks = [
  executable('bench-floor', 'floor.cpp', build_by_default: false),
]
alias_target('benchmarks', benchmarks)
