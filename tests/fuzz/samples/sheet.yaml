speed: 400G
hosts:
  gpu01:
    firmware: 28.39.1002
    ports:
      rail0: {switch: leaf1, switch_port: Eth1/1, label: C-0101}
      rail1: leaf2:Eth1/1
