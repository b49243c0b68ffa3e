owners_uses = [clients, inventory]
owners_library = static_library(
  'owners',
  'cgroup.cpp',
  'owner.cpp',
  'pod_logs.cpp',
  'processes.cpp',
  'resolver.cpp',
  dependencies: owners_uses,
  pic: false,
)
owners = declare_dependency(link_with: owners_library, dependencies: owners_uses)
