clients_uses = [sys, httplib, openssl, json]
clients_library = static_library(
  'clients',
  'daemon.cpp',
  'http.cpp',
  'http_text.cpp',
  'http_tls.cpp',
  'kubernetes.cpp',
  'kubernetes_config_map.cpp',
  'kubernetes_node.cpp',
  'kubernetes_pods.cpp',
  'prometheus.cpp',
  'prometheus_reply.cpp',
  dependencies: clients_uses,
  pic: false,
)
clients = declare_dependency(link_with: clients_library, dependencies: clients_uses)
