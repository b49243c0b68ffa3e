interval: 1m30s
collectors: [rdma, link]
devices:
  include: "mlx5_[0-3],rxe*"
probe:
  peers:
    - 192.0.2.7@mlx5_3
  allow: 2001:db8::/32
  max_bandwidth: 10Gbit/s
