# The switch series that `fabricscope why` reads: gnmic --config gnmic.yaml subscribe
# Prometheus scrapes them with scrape.yml, which gives them the names of the presets.
username: ${GNMIC_USERNAME}
password: ${GNMIC_PASSWORD}
tls-ca: /etc/gnmic/ca.pem

# Call each switch what it calls itself in LLDP: that is how its ports join the hosts' cables.
targets:
  leaf1:
    address: leaf1.example.com:9339
    subscriptions: [openconfig-ports, openconfig-queues]
  leaf2:
    address: leaf2.example.com:8080
    subscriptions: [sonic]

subscriptions:
  openconfig-ports:
    paths:
      - /interfaces/interface/state/counters
      - /interfaces/interface/ethernet/state/counters
    stream-mode: sample
    sample-interval: 10s
    encoding: json_ietf
  openconfig-queues:
    paths:
      - /qos/interfaces/interface/output/queues/queue/state
    stream-mode: sample
    sample-interval: 10s
    encoding: json_ietf
  # `counterpoll` must have port, queue and watermark on, and wredqueue for the ECN marks.
  sonic:
    target: COUNTERS_DB
    paths:
      - COUNTERS/Ethernet*
      - COUNTERS/Ethernet*/Queues
      - COUNTERS/Ethernet*/Pfcwd
    stream-mode: sample
    sample-interval: 10s
    encoding: json_ietf

outputs:
  prometheus:
    type: prometheus
    listen: :9804
    expiration: 60s
