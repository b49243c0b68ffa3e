sys_uses = [core, mnl, nl, umad]
sys_library = static_library(
  'sys',
  'directory.cpp',
  'ethtool.cpp',
  'events.cpp',
  'guarded_buffer.cpp',
  'log.cpp',
  'namespaces.cpp',
  'netlink.cpp',
  'netlink_message.cpp',
  'packet_socket.cpp',
  'process.cpp',
  'program_pages.cpp',
  'rdma_netlink.cpp',
  'rtnetlink.cpp',
  'socket.cpp',
  'subprocess.cpp',
  'systemd.cpp',
  'umad.cpp',
  dependencies: sys_uses,
  pic: false,
)
sys = declare_dependency(link_with: sys_library, dependencies: sys_uses)
