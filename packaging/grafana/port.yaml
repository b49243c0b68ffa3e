title: Port and optic
period: 6h
keys: [node, device, port]
variables:
  node: {label: Node, query: "label_values(fabric_rdma_devices, node)"}
  device: {label: Device, query: "label_values(fabric_rdma_port_info{node=`${node:raw}`}, device)"}
  port:
    label: Port
    query: label_values(fabric_rdma_port_info{node=`${node:raw}`, device=`${device:raw}`}, port)
define:
  DEVICE: node=`${node:raw}`, device=`${device:raw}`
  PORT: "@DEVICE, port=`${port:raw}`"
  RATE: "{@PORT}[$__rate_interval]"
  AT_ITS_SWITCH_PORT: and on (switch, switch_port) link:fabric_link:info{@PORT}
  OF_ITS_PEERS: and on (module_part) link:fabric_link:info{@PORT}
rows:
  The link:
    - type: stat
      title: State
      query: max(fabric_rdma_port_state{@PORT})
      names: {1: down, 2: init, 3: armed, 4: active, 5: active}
      colours: {null: red, 4: green}
    - type: stat
      title: Speed
      query: 8 * max(fabric_rdma_port_speed_bytes_per_second{@PORT})
      unit: bps
    - type: table
      title: Far ends and modules in this period
      width: 16
      height: 4
      query: >-
        group by (netdev, switch, switch_port, module_part, module_serial) (
          last_over_time(link:fabric_link:info{@PORT}[$__range]))
      columns: [netdev, switch, switch_port, module_part, module_serial]
    - type: table
      title: Jobs in this period
      needs: [owners]
      height: 5
      query: group by (owner, via) (last_over_time(device:fabric_job:info{@DEVICE}[$__range]))
      columns: [owner, via]
      opens: [job]
    - type: table
      title: The daemon's findings in this period
      needs: [checks]
      height: 5
      query: group by (severity, check) (last_over_time(fabric_check_finding{@DEVICE}[$__range]))
      columns: [severity, check]
      empty: "-"

  Traffic:
    - type: timeseries
      title: Utilisation
      needs: [bytes]
      query: max by (netdev, direction) (link:fabric_utilization:ratio1m{@PORT})
      legend: "{{netdev}} {{direction}}"
      unit: percentunit
      min: 0
    - type: timeseries
      title: RDMA packets
      queries:
        transmit: max(rate(fabric_rdma_transmit_packets_total@RATE))
        receive: max(rate(fabric_rdma_receive_packets_total@RATE))
      unit: pps
      min: 0
    - type: timeseries
      title: Signs of loss
      query: port:fabric_losses:rate1m{@PORT}
      legend: "{{signal}}"
      unit: cps
      empty: No loss
    - type: timeseries
      title: Time in pause
      needs: [link, congestion]
      query: port:fabric_paused:ratio1m{@PORT}
      legend: "{{direction}}"
      unit: percentunit
      empty: No pauses
    - type: timeseries
      title: Congestion
      needs: [congestion]
      queries:
        ECN marks received: max(rate(fabric_rdma_ecn_marked_packets_total@RATE))
        notifications sent: max(rate(fabric_rdma_cnp_sent_total@RATE))
        told to slow down: max(rate(fabric_rdma_cnp_handled_total@RATE))
      unit: cps
    - type: timeseries
      title: Waiting to send
      about: InfiniBand's sign of congestion, in ticks whose length is the vendor's.
      needs: [congestion]
      queries:
        this port: max(rate(fabric_rdma_transmit_wait_ticks_total@RATE))
        median of the node: >-
          quantile(0.5, rate(fabric_rdma_transmit_wait_ticks_total{node=`${node:raw}`}[$__rate_interval]))
      unit: cps

  Errors:
    - type: timeseries
      title: Damaged frames
      needs: [link]
      query: max by (signal) (link:fabric_errors:rate1m{@PORT})
      legend: "{{signal}}"
      unit: cps
      empty: No errors
    - type: timeseries
      title: Bit error ratio before FEC
      about: Its peers have a module of the same part number. RS(544,514) gives out near 2.4e-4.
      needs: [link]
      queries:
        this link: max(link:fabric_ber:ratio5m{@PORT})
        median of its peers: max(module_part:fabric_ber:median @OF_ITS_PEERS)
      unit: sci
      log: true
    - type: timeseries
      title: Times that the link went down
      query: max(increase(fabric_link_down_events_total@RATE) or increase(fabric_rdma_link_downed_total@RATE))
      legend: down
      decimals: 0
      min: 0

  The optic:
    - type: timeseries
      title: Light received
      about: Darkness is drawn as -40 dBm.
      needs: [optics]
      queries:
        "{{netdev}} lane {{lane}}": >-
          30 + 10 * log10(clamp_min(max by (netdev, lane) (fabric_optics_receive_power_watts{@PORT}), 1e-7))
        low alarm: >-
          30 + 10 * log10(max(fabric_optics_receive_power_threshold_watts{@PORT, level="low_alarm"}))
      unit: dBm
    - type: timeseries
      title: Margin of the dimmest lane
      needs: [optics]
      queries:
        this link: min(fabric_optics_receive_margin_decibels{@PORT})
        median of its peers: max(module_part:fabric_receive_margin:median @OF_ITS_PEERS)
      unit: dB
    - type: timeseries
      title: Light sent
      needs: [optics]
      query: 30 + 10 * log10(clamp_min(max by (netdev, lane) (fabric_optics_transmit_power_watts{@PORT}), 1e-7))
      legend: &lane "{{netdev}} lane {{lane}}"
      unit: dBm
    - type: timeseries
      title: Laser bias
      about: A laser that ages takes more current for the same light.
      needs: [optics]
      query: max by (netdev, lane) (fabric_optics_bias_amperes{@PORT})
      legend: *lane
      unit: amp
    - type: timeseries
      title: Module temperature
      needs: [optics]
      query: max by (netdev) (fabric_optics_temperature_celsius{@PORT})
      legend: "{{netdev}}"
      unit: celsius
    - type: timeseries
      title: Corrected bits by lane
      needs: [link, lane counters]
      query: max by (netdev, lane) (rate(fabric_link_lane_fec_bit_errors_total@RATE))
      legend: *lane
      unit: cps

  The switch's end, and the host's:
    - type: timeseries
      title: Errors and discards at the switch port
      needs: [neighbors, sflow]
      queries:
        bad checksums: sum(rate(fabric_switch_port_fcs_errors_total[$__rate_interval]) @AT_ITS_SWITCH_PORT)
        "{{direction}} discards": >-
          sum by (direction) (rate(fabric_switch_port_discards_total[$__rate_interval]) @AT_ITS_SWITCH_PORT)
      unit: cps
    - type: timeseries
      title: Light that the switch receives
      needs: [neighbors, sflow]
      query: >-
        30 + 10 * log10(clamp_min(
          max by (switch_port, lane) (fabric_switch_optics_receive_power_watts @AT_ITS_SWITCH_PORT), 1e-7))
      legend: "{{switch_port}} lane {{lane}}"
      unit: dBm
    - type: timeseries
      title: PCIe bandwidth
      needs: [pci]
      queries:
        as trained: 8 * max(fabric_pci_path_bandwidth_bytes_per_second{@DEVICE})
        at best: 8 * max(fabric_pci_path_max_bandwidth_bytes_per_second{@DEVICE})
      unit: bps
      min: 0
