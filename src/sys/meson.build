sys_uses = [core]
sys_library = static_library(
  'sys',
  'directory.cpp',
  dependencies: sys_uses,
  pic: false,
)
sys = declare_dependency(link_with: sys_library, dependencies: sys_uses)
