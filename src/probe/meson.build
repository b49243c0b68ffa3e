# A static binary cannot load providers, so those that speak RoCE or InfiniBand are linked in.
providers = 'bnxt_re,erdma,hns,irdma,mlx4,mlx5,qedr,rxe'

probe_uses = [formats, inventory, verbs]
probe_library = static_library(
  'probe',
  'bandwidth.cpp',
  'datagrams.cpp',
  'doorkeeper.cpp',
  'plan.cpp',
  'rail.cpp',
  'rendezvous.cpp',
  'responder.cpp',
  'settings.cpp',
  'station.cpp',
  'statistics.cpp',
  'verbs.cpp',
  'waiter.cpp',
  'watch.cpp',
  cpp_args: static ? ['-DRDMA_STATIC_PROVIDERS=' + providers] : [],
  dependencies: probe_uses,
  pic: false,
)
probe = declare_dependency(link_with: probe_library, dependencies: probe_uses)
