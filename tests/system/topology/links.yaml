links:
  - host: gpu01
    port: rail0
    switch: leaf1
    switch_port: swp1
  - {host: gpu02, port: rail0, switch: leaf1, switch_port: swp2}
  - {host: "gpu[01-02]", port: rail1, switch: leaf2}
  - {host: gpu03, switch: leaf3}
  - {host: gpu04, switch: leaf5}
  - {switch: leaf1, peer_switch: spine1}
  - {switch: leaf3, peer_switch: spine1}
  - {switch: leaf5, peer_switch: spine2}
  - {switch: spine1, peer_switch: core1}
  - {switch: core1, peer_switch: spine2}
