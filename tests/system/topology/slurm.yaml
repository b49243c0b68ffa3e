- topology: anywhere
  flat: true
- topology: fabric
  cluster_default: true
  tree:
    switches:
      - switch: core1
        children: spine[1-2]
      - switch: spine1
        children: leaf[1,3]
      - switch: spine2
        children: leaf5
      - switch: leaf1
        nodes: gpu[01-02]
      - switch: leaf3
        nodes: gpu03
      - switch: leaf5
        nodes: gpu04
