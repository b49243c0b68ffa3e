# What each link is joined to, who uses it and how it is doing. docs/alerts.md lists the results.
#
# A link is (node, device, port, netdev), so a bond has several. Every rule aggregates down to the
# labels that it names, which drops those of the scrape, and the single side of every join comes out
# of an aggregation or topk(1), so that no duplicate can fail it. Groups run side by
# side, so there are many, each small enough for the largest fleets.
groups:
  - name: fabricscope-links
    rules:
      # When the link's neighbour was last heard. The newest wins, and a switch wins over a host. A
      # link that is down hears nobody, just when its far end is wanted, so the rule remembers.
      - record: link:fabric_neighbor:timestamp
        expr: |
          topk by (node, device, port, netdev) (1,
            max by (node, device, port, netdev, switch, switch_port) (
                timestamp(fabric_neighbor_info{device!="", kind="switch"})
              or
                timestamp(fabric_neighbor_info{device!="", kind!="switch"}) - 1)
            or
              link:fabric_neighbor:timestamp > time() - 600
            or
              link:fabric_neighbor:timestamp
            and on (node, device, port)
              (fabric_rdma_port_state < 4 or fabric_link_up == 0))

      # Every link of a physical function, with its newest module if it has one.
      - record: link:fabric_module:info
        expr: |
          group by (node, device, port, netdev, module_serial, module_part) (
              label_replace(label_replace(
                topk by (node, device, port, netdev) (1, timestamp(fabric_optics_info{device!=""})),
                "module_serial", "$1", "serial", "(.*)"), "module_part", "$1", "part_number", "(.*)")
            or on (node, device, port, netdev)
              (fabric_link_up{device!=""} or link:fabric_neighbor:timestamp > time() - 60)
            or on (node, device, port)
              fabric_rdma_port_info unless on (node, device) fabric_rdma_device_info{parent!=""})

      # The one to query. `last_over_time(x[1s])` is what the rule for x has just made, without what a
      # restart of Prometheus has left behind.
      - record: link:fabric_link:info
        expr: |
          group by (node, device, port, netdev, switch, switch_port, module_serial, module_part) (
              last_over_time(link:fabric_module:info[1s])
            * on (node, device, port, netdev) group_left (switch, switch_port)
              topk by (node, device, port, netdev) (1, link:fabric_neighbor:timestamp)
            or on (node, device, port, netdev)
              last_over_time(link:fabric_module:info[1s]))

  - name: fabricscope-jobs
    rules:
      # The jobs on each physical device, and `via` which function. A job has connected queue pairs,
      # or has a busy device open, which is all that shows of UCX. `owner` names it in one label.
      #
      # Kubernetes' discovery puts the daemon's own namespace and pod on a series that has none. Only
      # what is no Pod has a user or a command. The daemon's own probes are no job.
      - record: device:fabric_job:info
        expr: |
          group without (parent) (
            label_replace(label_replace(
              (
                label_replace(
                  group by (node, device, slurm_job) (
                      fabric_owner_queue_pairs{slurm_job!="", state!~"reset|init"} > 0
                    or
                      fabric_owner_contexts{slurm_job!=""} and on (node, device) port:fabric_packets:rate1m > 100),
                  "owner", "slurm:$1", "slurm_job", "(.*)")
              or
                label_replace(label_join(
                  group by (node, device, namespace, workload) (
                      fabric_owner_queue_pairs{
                        pod!="", user="", command="", container!="fabricscope", state!~"reset|init"} > 0
                    or
                      fabric_owner_contexts{pod!="", user="", command="", container!="fabricscope"}
                    and on (node, device)
                      port:fabric_packets:rate1m > 100),
                  "owner", "/", "namespace", "workload"), "owner", "$1", "owner", "(.+)/")
              )
              * on (node, device) group_left (parent)
                topk by (node, device) (1, timestamp(fabric_rdma_device_info)),
              "via", "$1", "device", "(.*)"), "device", "$1", "parent", "(.+)"))

      - record: gpu:fabric_job:info
        expr: |
          label_replace(
            group by (node, gpu, UUID, slurm_job) (fabric_gpu_owner_info{slurm_job!=""}),
            "owner", "slurm:$1", "slurm_job", "(.*)")
          or
          label_replace(label_join(
            group by (node, gpu, UUID, namespace, workload) (fabric_gpu_owner_info{pod!="", user="", command=""}),
            "owner", "/", "namespace", "workload"), "owner", "$1", "owner", "(.+)/")

  # max() and not sum(): a daemon that is replaced, or scraped twice, has two series for one counter.
  - name: fabricscope-packets
    rules:
      # Both directions. Packets, because every driver counts them, and not all count bytes.
      - record: port:fabric_packets:rate1m
        expr: |
          max by (node, device, port) (
            rate(fabric_rdma_transmit_packets_total[1m]) + rate(fabric_rdma_receive_packets_total[1m]))

  - name: fabricscope-transmit
    rules:
      # The link's own counters have all its functions' traffic. InfiniBand has only the port's.
      - record: link:fabric_utilization:ratio1m
        labels: {direction: transmit}
        expr: |
          max by (node, device, port, netdev) (
              rate(fabric_link_transmit_bytes_total{device!=""}[1m]) / (fabric_link_speed_bytes_per_second > 0)
            or on (node, device, port)
              rate(fabric_rdma_transmit_bytes_total[1m]) / (fabric_rdma_port_speed_bytes_per_second > 0))
      - record: fleet:fabric_utilization:avg
        expr: avg(link:fabric_utilization:ratio1m{direction="transmit"})

  - name: fabricscope-receive
    rules:
      - record: link:fabric_utilization:ratio1m
        labels: {direction: receive}
        expr: |
          max by (node, device, port, netdev) (
              rate(fabric_link_receive_bytes_total{device!=""}[1m]) / (fabric_link_speed_bytes_per_second > 0)
            or on (node, device, port)
              rate(fabric_rdma_receive_bytes_total[1m]) / (fabric_rdma_port_speed_bytes_per_second > 0))

  # From here on a port with nothing to report has no series, so that a healthy fleet stores few.
  - name: fabricscope-losses
    rules:
      - record: port:fabric_losses:rate1m
        labels: {signal: out_of_sequence}
        expr: max by (node, device, port) (rate(fabric_rdma_out_of_sequence_total[1m]) > 0)
      - record: port:fabric_losses:rate1m
        labels: {signal: sequence_naks}
        expr: max by (node, device, port) (rate(fabric_rdma_sequence_naks_received_total[1m]) > 0)
      - record: port:fabric_losses:rate1m
        labels: {signal: ack_timeouts}
        expr: max by (node, device, port) (rate(fabric_rdma_ack_timeouts_total[1m]) > 0)
      - record: port:fabric_losses:rate1m
        labels: {signal: retransmits}
        expr: max by (node, device, port) (rate(fabric_rdma_retransmits_total[1m]) > 0)

      # One lost packet moves several of those, so the largest counts, from three a minute.
      - record: port:fabric_loss:ratio1m
        expr: |
          (max by (node, device, port) (port:fabric_losses:rate1m) > 2.5 / 60)
          / clamp_min(port:fabric_packets:rate1m, 1)

  - name: fabricscope-errors
    rules:
      - record: link:fabric_errors:rate1m
        labels: {signal: crc}
        expr: max by (node, device, port, netdev) (rate(fabric_link_crc_errors_total[1m]) > 0)
      - record: link:fabric_errors:rate1m
        labels: {signal: uncorrectable}
        expr: |
          max by (node, device, port, netdev) (
              rate(fabric_link_fec_uncorrectable_blocks_total[1m]) > 0
            or
              rate(fabric_mlxlink_effective_errors_total[1m]) > 0)
      - record: link:fabric_errors:rate1m
        labels: {signal: receive_errors}
        expr: max by (node, device, port) (rate(fabric_rdma_receive_errors_total[1m]) > 0)
      - record: link:fabric_errors:rate1m
        labels: {signal: symbol_errors}
        expr: max by (node, device, port) (rate(fabric_rdma_symbol_errors_total[1m]) > 0)
      # What a link damages on the way out, only its switch sees.
      - record: link:fabric_errors:rate1m
        labels: {signal: switch_fcs}
        expr: |
          max by (node, device, port, netdev) (
              link:fabric_link:info
            * on (switch, switch_port) group_left ()
              max by (switch, switch_port) (rate(fabric_switch_port_fcs_errors_total[1m]) > 0))

  - name: fabricscope-congestion
    rules:
      # The share of the time, on the worst priority.
      - record: port:fabric_paused:ratio1m
        labels: {direction: received}
        expr: |
          max by (node, device, port) (
            rate(fabric_link_pfc_received_seconds_total[1m]) > 0 or rate(fabric_link_pause_received_seconds_total[1m]) > 0)
      - record: port:fabric_paused:ratio1m
        labels: {direction: sent}
        expr: |
          max by (node, device, port) (
            rate(fabric_link_pfc_sent_seconds_total[1m]) > 0 or rate(fabric_link_pause_sent_seconds_total[1m]) > 0)

      # The times that the port was told to slow down, for each packet.
      - record: port:fabric_cnp:ratio1m
        expr: |
          max by (node, device, port) (rate(fabric_rdma_cnp_handled_total[1m]) > 100)
          / clamp_min(port:fabric_packets:rate1m, 1)

  # A link's peers have a module of the same part number, or like it have none. Dark links are left out.
  - name: fabricscope-ber
    rules:
      # The bit error ratio before FEC: the adapter's count, else its firmware's, else the module's.
      - record: link:fabric_ber:ratio5m
        expr: |
          max by (node, device, port, netdev) (
              rate(fabric_link_fec_bit_errors_total[5m]) / (rate(fabric_link_fec_bit_times_total[5m]) > 0)
            or on (node, device, port)
              fabric_mlxlink_bit_error_ratio{stage="raw"}
            or on (node, device, port)
              fabric_optics_pre_fec_error_ratio{side="media"}
          )
          * on (node, device, port, netdev) group_left (module_part)
            topk by (node, device, port, netdev) (1, link:fabric_link:info)
          unless on (node, device, port) fabric_rdma_port_state < 4
      - record: module_part:fabric_ber:median
        expr: quantile by (module_part) (0.5, link:fabric_ber:ratio5m)

  - name: fabricscope-light
    rules:
      - record: link:fabric_receive_margin:decibels
        expr: |
          min by (node, device, port, netdev) (fabric_optics_receive_margin_decibels)
          * on (node, device, port, netdev) group_left (module_part)
            topk by (node, device, port, netdev) (1, link:fabric_link:info)
          unless on (node, device, port) fabric_rdma_port_state < 4
      - record: module_part:fabric_receive_margin:median
        expr: quantile by (module_part) (0.5, link:fabric_receive_margin:decibels)
