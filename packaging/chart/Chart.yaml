apiVersion: v2
name: fabricscope
description: RDMA fabric metrics and topology labels for every node
type: application
version: 0.1.0
appVersion: 0.1.0
# From 1.30 a Pod's token names its Node, and admission policies are stable.
kubeVersion: ">=1.30.0-0"
keywords: [rdma, roce, infiniband, prometheus, topology]
