# Joins what switches and kernels see, which is addresses, to the node, Pod, workload or Slurm job at
# each end. docs/collectors/drops.md explains the result. It needs the `node` label and
# `honor_labels`, as in prometheus.yml, and a scrape at least every 30 s.
#
# `last_over_time(x[1s])` is what the rule for x has just made. After a restart of Prometheus, plain x
# also has the series from before for five minutes, and two for one address would fail a whole join.
groups:
  - name: fabricscope-owners
    rules:
      # Everybody who has had an address in the last 90 s: the minute that a rate spans, and the time
      # that a change takes to show.
      #
      # Kubernetes' discovery puts the daemon's own namespace and pod on a series that has none. Only
      # what is no Pod has a user or a command.
      - record: address:fabric_address_claim:info
        expr: |
          (
              group by (address, node, use, namespace, pod, workload) (
                last_over_time(fabric_address_info{use=~"own|sole", user="", command=""}[90s]))
            or
              group by (address, node, use, slurm_job) (
                  last_over_time(fabric_address_info{use=~"own|sole", user!=""}[90s])
                or
                  last_over_time(fabric_address_info{use=~"own|sole", command!=""}[90s]))
            or
              group by (address, node, use) (last_over_time(fabric_address_info{use="shared"}[90s]))
          )
          or on (address, node)
            group by (address, node, use) (last_over_time(fabric_address_info{use="idle"}[90s]))

      # One series for each address: its one claim; else its one node, which is shared or has changed
      # hands; else nobody.
      - record: address:fabric_address_owner:info
        expr: |
          (
              address:fabric_address_claim:info
            and on (address)
              count by (address) (address:fabric_address_claim:info) == 1
          )
          or on (address) (
            (
                address:fabric_address_claim:info{use="shared"}
              or on (address)
                label_replace(
                  group by (address, node) (address:fabric_address_claim:info),
                  "use", "ambiguous", "", "")
            )
            and on (address)
              count by (address) (group by (address, node) (address:fabric_address_claim:info)) == 1
          )
          or on (address)
            label_replace(
              group by (address) (address:fabric_address_claim:info), "use", "ambiguous", "", "")

      # The RoCE bytes a second that each switch port received.
      - record: flow:fabric_switch_bytes:rate1m
        expr: |
          sum by (switch, switch_port, source_address, destination_address) (
            rate(fabric_switch_flow_bytes_total[1m]))

      # The RoCE packets dropped in the last minute. A flow's series is born with its first drops,
      # which increase() cannot see, so a new series counts whole: provided that it is the series that
      # is new, and not the scraping. A machine that reports its own drops stands as the switch.
      - record: flow:fabric_drops:increase1m
        expr: |
          sum by (switch, switch_port, reason, source_address, destination_address) (
              (fabric_switch_flow_drops_total unless fabric_switch_flow_drops_total offset 1m)
            and on (job, instance)
              (up offset 1m == 1 or time() - process_start_time_seconds < 60)
            or
              increase(fabric_switch_flow_drops_total[1m])
          ) > 0
          or
          sum by (switch, switch_port, reason, source_address, destination_address) (
            label_replace(label_replace(
                (fabric_kernel_flow_drops_total unless fabric_kernel_flow_drops_total offset 1m)
              and on (job, instance)
                (up offset 1m == 1 or time() - process_start_time_seconds < 60)
              or
                increase(fabric_kernel_flow_drops_total[1m]),
            "switch", "$1", "node", "(.*)"), "switch_port", "$1", "netdev", "(.*)")
          ) > 0

      # The owners under the names of each end, and `unknown` for every other address that a flow
      # has, so that the joins lose nothing.
      - record: address:fabric_source:info
        expr: |
          group without (address, use, node, namespace, pod, workload, slurm_job) (
            label_replace(label_replace(label_replace(label_replace(
            label_replace(label_replace(label_replace(
              last_over_time(address:fabric_address_owner:info[1s]),
              "source_address", "$1", "address", "(.*)"),
              "source_attribution", "$1", "use", "(.*)"),
              "source_node", "$1", "node", "(.*)"),
              "source_namespace", "$1", "namespace", "(.*)"),
              "source_pod", "$1", "pod", "(.*)"),
              "source_workload", "$1", "workload", "(.*)"),
              "source_slurm_job", "$1", "slurm_job", "(.*)")
          )
          or on (source_address)
            label_replace(
              group by (source_address) (flow:fabric_switch_bytes:rate1m or flow:fabric_drops:increase1m),
              "source_attribution", "unknown", "", "")
      - record: address:fabric_destination:info
        expr: |
          group without (address, use, node, namespace, pod, workload, slurm_job) (
            label_replace(label_replace(label_replace(label_replace(
            label_replace(label_replace(label_replace(
              last_over_time(address:fabric_address_owner:info[1s]),
              "destination_address", "$1", "address", "(.*)"),
              "destination_attribution", "$1", "use", "(.*)"),
              "destination_node", "$1", "node", "(.*)"),
              "destination_namespace", "$1", "namespace", "(.*)"),
              "destination_pod", "$1", "pod", "(.*)"),
              "destination_workload", "$1", "workload", "(.*)"),
              "destination_slurm_job", "$1", "slurm_job", "(.*)")
          )
          or on (destination_address)
            label_replace(
              group by (destination_address) (flow:fabric_switch_bytes:rate1m or flow:fabric_drops:increase1m),
              "destination_attribution", "unknown", "", "")

      # These two are the ones to query.
      - record: owner:fabric_switch_bytes:rate1m
        expr: |
          last_over_time(flow:fabric_switch_bytes:rate1m[1s])
          * on (source_address) group_left (
              source_attribution, source_node, source_namespace, source_pod,
              source_workload, source_slurm_job)
            last_over_time(address:fabric_source:info[1s])
          * on (destination_address) group_left (
              destination_attribution, destination_node, destination_namespace, destination_pod,
              destination_workload, destination_slurm_job)
            last_over_time(address:fabric_destination:info[1s])
      - record: owner:fabric_drops:increase1m
        expr: |
          last_over_time(flow:fabric_drops:increase1m[1s])
          * on (source_address) group_left (
              source_attribution, source_node, source_namespace, source_pod,
              source_workload, source_slurm_job)
            last_over_time(address:fabric_source:info[1s])
          * on (destination_address) group_left (
              destination_attribution, destination_node, destination_namespace, destination_pod,
              destination_workload, destination_slurm_job)
            last_over_time(address:fabric_destination:info[1s])
