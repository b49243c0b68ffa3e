sys_uses = [core, mnl]
sys_library = static_library(
  'sys',
  'directory.cpp',
  'ethtool.cpp',
  'events.cpp',
  'log.cpp',
  'netlink.cpp',
  'netlink_message.cpp',
  'process.cpp',
  'rdma_netlink.cpp',
  'socket.cpp',
  'subprocess.cpp',
  'systemd.cpp',
  dependencies: sys_uses,
  pic: false,
)
sys = declare_dependency(link_with: sys_library, dependencies: sys_uses)
