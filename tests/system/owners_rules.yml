# For `promtool test rules`.
rule_files: [../../config/prometheus/owners.rules.yml]
evaluation_interval: 15s

tests:
  - name: traffic goes to the owners at both ends, and none is lost or doubled
    interval: 15s
    input_series:
      - series: fabric_address_info{address="pod",use="own",node="a",device="d0",namespace="ml",pod="w-7",workload="Job/llama"}
        values: 1x12
      # Kubernetes' discovery has added the daemon's own Pod to these two.
      - series: fabric_address_info{address="job",use="sole",node="b",slurm_job="4711",user="ada",namespace="monitoring",pod="fabricscope-x"}
        values: 1x12
      - series: fabric_address_info{address="shared",use="shared",node="c",namespace="monitoring",pod="fabricscope-y"}
        values: 1x12
      # A second device has the same address, and one user.
      - series: fabric_address_info{address="shared",use="sole",node="c",device="d1",namespace="ml",pod="w-1"}
        values: 1x12
      - series: fabric_address_info{address="twice",use="own",node="a",namespace="ml",pod="w-2"}
        values: 1x12
      - series: fabric_address_info{address="twice",use="idle",node="b"}
        values: 1x12
      - series: fabric_switch_flow_bytes_total{switch="leaf",switch_port="1",source_address="pod",destination_address="job"}
        values: 0+1500x12
      - series: fabric_switch_flow_bytes_total{switch="leaf",switch_port="2",source_address="shared",destination_address="twice"}
        values: 0+150x12
      - series: fabric_switch_flow_bytes_total{switch="leaf",switch_port="3",source_address="other",destination_address="other"}
        values: 0+15x12
    promql_expr_test:
      - expr: owner:fabric_switch_bytes:rate1m + 0
        eval_time: 3m
        exp_samples:
          - labels: >-
              {switch="leaf",switch_port="1",source_address="pod",source_attribution="own",
              source_node="a",source_namespace="ml",source_pod="w-7",source_workload="Job/llama",
              destination_address="job",destination_attribution="sole",destination_node="b",
              destination_slurm_job="4711"}
            value: 100
          - labels: >-
              {switch="leaf",switch_port="2",source_address="shared",source_attribution="shared",
              source_node="c",destination_address="twice",destination_attribution="ambiguous"}
            value: 10
          - labels: >-
              {switch="leaf",switch_port="3",source_address="other",source_attribution="unknown",
              destination_address="other",destination_attribution="unknown"}
            value: 1

  - name: an address that changes hands is ambiguous for a while, and outlives a job that died
    interval: 15s
    input_series:
      - series: fabric_address_info{address="x",use="sole",node="a",slurm_job="1",user="ada"}
        values: 1x7 stale
      - series: fabric_address_info{address="x",use="sole",node="a",slurm_job="2",user="ada"}
        values: _x8 1x11 stale
      - series: fabric_address_info{address="x",use="idle",node="a"}
        values: _x20 1x12
    promql_expr_test:
      - expr: address:fabric_address_owner:info + 0
        eval_time: 1m
        exp_samples: [{labels: '{address="x",use="sole",node="a",slurm_job="1"}', value: 1}]
      - expr: address:fabric_address_owner:info + 0
        eval_time: 2m30s
        exp_samples: [{labels: '{address="x",use="ambiguous",node="a"}', value: 1}]
      - expr: address:fabric_address_owner:info + 0
        eval_time: 5m45s
        exp_samples: [{labels: '{address="x",use="sole",node="a",slurm_job="2"}', value: 1}]
      - expr: address:fabric_address_owner:info + 0
        eval_time: 7m
        exp_samples: [{labels: '{address="x",use="idle",node="a"}', value: 1}]

  - name: a first burst of drops counts, from a switch or a kernel, and an old total does not
    interval: 15s
    input_series:
      - series: up{job="f",instance="old"}
        values: 1x20
      - series: fabric_address_info{address="pod",use="own",node="a",namespace="ml",pod="w-7"}
        values: 1x20
      - series: fabric_switch_flow_drops_total{job="f",instance="old",switch="leaf",switch_port="1",reason="acl",source_address="pod",destination_address="far"}
        values: _x10 412x10
      - series: fabric_kernel_flow_drops_total{job="f",instance="old",node="a",netdev="e1",reason="red",source_address="far",destination_address="pod"}
        values: _x10 3x10
      # Prometheus has only just found a daemon that has run for long.
      - series: up{job="f",instance="new"}
        values: _x10 1x10
      - series: process_start_time_seconds{job="f",instance="new"}
        values: _x10 0x10
      - series: fabric_switch_flow_drops_total{job="f",instance="new",switch="spine",switch_port="1",reason="acl",source_address="pod",destination_address="far"}
        values: _x10 9000x10
    promql_expr_test:
      - expr: sum by (switch, switch_port, reason, source_pod, destination_pod) (owner:fabric_drops:increase1m)
        eval_time: 3m
        exp_samples:
          - {labels: '{switch="leaf",switch_port="1",reason="acl",source_pod="w-7"}', value: 412}
          - {labels: '{switch="a",switch_port="e1",reason="red",destination_pod="w-7"}', value: 3}
      - expr: owner:fabric_drops:increase1m
        eval_time: 4m
        exp_samples: []

  - name: what the rules made before Prometheus restarted, and never marked stale, breaks no join
    interval: 15s
    input_series:
      - series: address:fabric_address_owner:info{address="x",use="idle",node="a"}
        values: "1"
      - series: address:fabric_source:info{source_address="x",source_attribution="idle"}
        values: "1"
      - series: address:fabric_destination:info{destination_address="x",destination_attribution="idle"}
        values: "1"
      - series: flow:fabric_drops:increase1m{source_address="x",destination_address="x"}
        values: _ 412
      - series: fabric_address_info{address="x",use="sole",node="a",slurm_job="1",user="ada"}
        values: _x4 1x8
      - series: fabric_switch_flow_bytes_total{source_address="x",destination_address="x"}
        values: _x4 0+1500x8
    promql_expr_test:
      - expr: sum by (source_slurm_job, destination_slurm_job) (owner:fabric_switch_bytes:rate1m)
        eval_time: 3m
        exp_samples: [{labels: '{source_slurm_job="1",destination_slurm_job="1"}', value: 100}]
      - expr: owner:fabric_drops:increase1m
        eval_time: 3m
        exp_samples: []
