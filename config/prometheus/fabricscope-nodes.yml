# Name each node as its daemon does (fabric_node_info), or give the name as a label.
- targets: [gpu-001:19400, gpu-002:19400]
- targets: [192.0.2.3:19400]
  labels: {node: gpu-003}
