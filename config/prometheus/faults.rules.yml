# What is wrong, and which job it hurts. The thresholds are here, and docs/alerts.md explains them.
groups:
  - name: fabricscope-link-faults
    rules:
      # These four can hurt a job.
      #
      # A port that never had a cable is no fault. The daemon knows which those are; without its
      # checks, a link counts as down for five minutes.
      - record: link:fabric_symptom:info
        labels: {cause: down}
        expr: |
          group by (node, device, port, netdev) (
              fabric_check_finding{check=~"link_down|subnet_manager", severity="critical"}
            or
              fabric_rdma_port_state < 4 and on (node, device, port) fabric_rdma_port_state offset 5m == 4)
      - record: link:fabric_symptom:info
        labels: {cause: flapping}
        expr: |
          group by (node, device, port, netdev) (
              increase(fabric_link_down_events_total[10m]) > 1.5
            or
              increase(fabric_link_carrier_changes_total[10m]) > 3.5
            or
              increase(fabric_rdma_link_downed_total[10m]) > 1.5)
      - record: link:fabric_symptom:info
        labels: {cause: slow}
        expr: group by (node, device, port, netdev) (fabric_check_finding{check=~"link_speed|link_width|odd_speed"})
      # The worst InfiniBand link fills its 16-bit counters within a minute, and then looks clean.
      - record: link:fabric_symptom:info
        labels: {cause: errors}
        expr: |
          group by (node, device, port, netdev) (
              link:fabric_errors:rate1m > 2.5 / 60
            or
              fabric_rdma_counter_saturated{counter="port_rcv_errors"} == 1
                and on (node, device, port) port:fabric_loss:ratio1m
                unless on (node, device, port) fabric_rdma_counter_saturated{counter="port_rcv_errors"} offset 6h == 1)

      # These come before the harm.
      - record: link:fabric_symptom:info
        labels: {cause: dim}
        expr: |
          group by (node, device, port, netdev) (
              link:fabric_receive_margin:decibels < on (module_part) group_left ()
                clamp_min(module_part:fabric_receive_margin:median - 4, 1)
            or
              fabric_check_finding{check=~"lane_power|odd_lane"})
      - record: link:fabric_symptom:info
        labels: {cause: ber}
        expr: |
          group by (node, device, port, netdev) (
              link:fabric_ber:ratio5m > on (module_part) group_left ()
                clamp(100 * module_part:fabric_ber:median, 1e-6, 1e-5)
            or
              fabric_check_finding{check=~"pre_fec_ber|odd_error_rate"})
      - record: link:fabric_symptom:info
        labels: {cause: module}
        expr: group by (node, device, port, netdev) (fabric_check_finding{check=~"module_.*"})
      - record: link:fabric_symptom:info
        labels: {cause: unstable}
        expr: |
          group by (node, device, port, netdev) (
              fabric_check_finding{check=~"link_flap|link_errors|symbol_errors|saturated_counter"}
            or
              fabric_check_finding{check="link_down", severity="warning"})

      # The symptoms, with the far end and the module. Of a bond, those of the member that has one.
      - record: link:fabric_fault:info
        expr: |
          group by (node, device, port, cause) (link:fabric_symptom:info)
          * on (node, device, port) group_left (netdev, switch, switch_port, module_serial)
            sgn(topk by (node, device, port) (1,
                2 * timestamp(link:fabric_link:info) and on (node, device, port, netdev) link:fabric_symptom:info
              or
                timestamp(link:fabric_link:info) and on (node, device, port) link:fabric_symptom:info))

  - name: fabricscope-job-faults
    rules:
      # What a job meets on each of its devices.
      - record: device:fabric_job_trouble:ratio
        labels: {trouble: loss}
        expr: |
          device:fabric_job:info * on (node, via) group_left ()
            max by (node, via) (label_replace(port:fabric_loss:ratio1m, "via", "$1", "device", "(.*)"))
      - record: device:fabric_job_trouble:ratio
        labels: {trouble: pause}
        expr: |
          device:fabric_job:info * on (node, device) group_left ()
            max by (node, device) (port:fabric_paused:ratio1m > 0.01 or fabric_check_finding{check="pause_storm"})
      - record: device:fabric_job_trouble:ratio
        labels: {trouble: cnp}
        expr: |
          device:fabric_job:info * on (node, device) group_left () max by (node, device) (port:fabric_cnp:ratio1m)
      # What kills a job takes its series away, so a job counts for three minutes more.
      - record: device:fabric_job_trouble:ratio
        labels: {trouble: adapter}
        expr: |
          last_over_time(device:fabric_job:info[3m])
          and on (node, device) fabric_check_finding{severity="critical", check=~
            "device_gone|adapter_health|adapter_temperature|pcie_errors|pcie_link|mtu_mismatch|missing_gid"}

      # Each job that a link hurts. Errors hurt if the job loses packets there; where a driver counts
      # no losses, if they are many.
      - record: link:fabric_job_hurt:info
        expr: |
          group by (node, device, owner, namespace, workload, slurm_job) (
              last_over_time(device:fabric_job:info[3m]) and on (node, device) link:fabric_fault:info{cause="down"}
            or
              device:fabric_job_trouble:ratio{trouble="loss"} > 1e-7
                and on (node, device) link:fabric_fault:info{cause="errors"}
            or
              device:fabric_job:info
                and on (node, device) (
                  link:fabric_fault:info{cause=~"flapping|slow"} or link:fabric_errors:rate1m > 10)
                and on (node, via) label_replace(port:fabric_packets:rate1m > 100, "via", "$1", "device", "(.*)")
          )
          * on (node, device) group_left (port, switch, switch_port)
            sgn(topk by (node, device) (1, timestamp(link:fabric_fault:info{cause=~"down|flapping|slow|errors"})))

      # Three such links with one thing in common are one fault.
      - record: switch:fabric_hurting_links:count
        expr: count by (switch) (group by (switch, node, device) (link:fabric_job_hurt:info{switch!=""})) >= 3
      - record: node:fabric_hurting_links:count
        expr: |
          count by (node) (
            group by (node, device) (link:fabric_job_hurt:info unless on (switch) switch:fabric_hurting_links:count)
          ) >= 3

      # Loss spreads to all of a job's ports, so it counts only where nothing else explains it.
      - record: owner:fabric_unexplained_loss:ratio
        expr: |
          max by (trouble, owner, namespace, workload, slurm_job) (
            device:fabric_job_trouble:ratio{trouble="loss"} > 1e-4)
          unless on (owner) (
              last_over_time(link:fabric_job_hurt:info[2m])
            or
              device:fabric_job_trouble:ratio{trouble=~"adapter|pause"} > 0.5)

  - name: fabricscope-gpu-faults
    rules:
      # These four can hurt a job.
      - record: gpu:fabric_fault:info
        labels: {cause: lost}
        expr: group by (node, gpu, UUID) (fabric_gpu_up == 0)
      - record: gpu:fabric_fault:info
        labels: {cause: xid}
        expr: |
          group by (node, gpu, UUID) (
              fabric_gpu_xid_last_timestamp_seconds{action=~"reset_gpu|restart_machine"} > time() - 300
            or
              fabric_gpu_up and on (node) fabric_gpu_sxid_last_timestamp_seconds{severity="fatal"} > time() - 300)
      - record: gpu:fabric_fault:info
        labels: {cause: ecc}
        expr: group by (node, gpu, UUID) (increase(fabric_gpu_ecc_errors_total{kind="uncorrected"}[5m]) > 0)
      # A power cap is how a busy GPU runs, and no fault.
      - record: gpu:fabric_fault:info
        labels: {cause: throttled}
        expr: |
          group by (node, gpu, UUID) (
            fabric_gpu_throttled{reason=~"hardware_slowdown|hardware_thermal|software_thermal|power_brake"})

      # These outlast the harm, or come before it.
      - record: gpu:fabric_fault:info
        labels: {cause: service}
        expr: |
          group by (node, gpu, UUID) (
              fabric_gpu_xid_last_timestamp_seconds{action=~"reset_gpu|restart_machine|inspect"} > time() - 3600
            or
              fabric_gpu_recovery_info{action=~"reset_gpu|restart_machine"})
      - record: gpu:fabric_fault:info
        labels: {cause: remap}
        expr: group by (node, gpu, UUID) (fabric_gpu_remap_pending == 1 or fabric_gpu_remap_failed == 1)
      - record: gpu:fabric_fault:info
        labels: {cause: nvlink}
        expr: |
          group by (node, gpu, UUID) (
            fabric_gpu_nvlink_down or increase(fabric_gpu_nvlink_errors_total{kind="recovery"}[10m]) > 0)
      # A GPU's peers are the others of its node, which share its model, its air and mostly its load.
      - record: gpu:fabric_fault:info
        labels: {cause: hot}
        expr: |
          group by (node, gpu, UUID) (
            fabric_gpu_temperature_celsius{sensor="gpu"} > on (node) group_left ()
              clamp_min(quantile by (node) (0.5, fabric_gpu_temperature_celsius{sensor="gpu"}) + 15, 83))

      - record: gpu:fabric_job_hurt:info
        expr: |
          last_over_time(gpu:fabric_job:info[3m]) and on (node, UUID) gpu:fabric_fault:info{cause=~"lost|xid|ecc"}
          or
          gpu:fabric_job:info and on (node, UUID) gpu:fabric_fault:info{cause="throttled"}
