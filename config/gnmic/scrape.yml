# Prometheus's job for gnmic.yaml. It keeps only what `fabricscope why` reads.
scrape_configs:
  - job_name: gnmic
    scrape_interval: 15s
    static_configs:
      - targets: [localhost:9804]
    metric_relabel_configs:
      # OpenConfig. Some switches put the YANG module before a path.
      - source_labels: [__name__]
        regex: openconfig_(?:interfaces|qos)_((?:interfaces|qos)_.*)
        target_label: __name__
      - source_labels: [__name__]
        regex: (.*)_openconfig_if_ethernet_(ethernet_.*)
        replacement: ${1}_${2}
        target_label: __name__

      # SONiC has the port and the queue in the path, and so gnmic has them in the name:
      # COUNTERS_Ethernet_Queues_Ethernet1_1_3_periodic_SAI_QUEUE_STAT_... is queue 3 of Ethernet1/1.
      - source_labels: [__name__]
        regex: .*COUNTERS_Ethernet_+(.+)_SAI_PORT_STAT_.*
        target_label: interface_name
      - source_labels: [__name__]
        regex: .*COUNTERS_Ethernet_+(?:Queues|Pfcwd)_(.+)_\d+(?:_periodic)?_(?:SAI_QUEUE|PFC_WD)_.*
        target_label: interface_name
      - source_labels: [__name__]
        regex: .*COUNTERS_Ethernet_+(?:Queues|Pfcwd)_.+_(\d+)(?:_periodic)?_(?:SAI_QUEUE|PFC_WD)_.*
        target_label: queue
      - source_labels: [__name__, interface_name]
        regex: .*COUNTERS_.*;(.+)_(\d+)
        replacement: ${1}/${2}
        target_label: interface_name
      - source_labels: [__name__]
        regex: .*_SAI_PORT_STAT_PFC_(\d)_[RT]X_PKTS
        target_label: priority
      - source_labels: [__name__]
        regex: .*_SAI_PORT_STAT_PFC_\d_([RT]X)_PKTS
        replacement: SAI_PORT_STAT_PFC_${1}_PKTS
        target_label: __name__
      - source_labels: [__name__]
        regex: .*COUNTERS_.*_((?:SAI_PORT|SAI_QUEUE|PFC_WD)_.*)
        target_label: __name__
      # SONiC's lossless queues and priorities are 3 and 4. Name yours if they differ.
      - source_labels: [queue, priority]
        regex: "[34]?;[34]?"
        action: keep

      - source_labels: [__name__]
        regex: "\
          interfaces_interface_state_counters_\
          (in_fcs_errors|in_errors|carrier_transitions|in_discards|out_discards)|\
          interfaces_interface_ethernet_state_counters_in_mac_pause_frames|\
          qos_interfaces_interface_output_queues_queue_state_(max_queue_len|ecn_marked_pkts)|\
          SAI_PORT_STAT_IF_(IN_ERRORS|IN_FEC_NOT_CORRECTABLE_FRAMES|(IN|OUT)_DISCARDS)|\
          SAI_PORT_STAT_PFC_[RT]X_PKTS|\
          SAI_QUEUE_STAT_(SHARED_WATERMARK_BYTES|WRED_ECN_MARKED_PACKETS)|\
          PFC_WD_QUEUE_STATS_DEADLOCK_DETECTED"
        action: keep
