# Over time it reads only series that are few, however large the fleet is.
title: Fleet
period: 6h
define:
  FIRING: ALERTS{alertname=~"Fabric.*", alertstate="firing"}
  MISSED: >-
    sum_over_time(slo:fabric_bad_devices:count[30d])
    / on () group_left () clamp_min(sum(sum_over_time(fleet:fabric_used_devices:count[30d])), 1)
rows:
  Now:
    - type: stat
      title: Pages
      query: count(ALERTS{alertname=~"Fabric.*", alertstate="firing", severity="page"}) or vector(0)
      colours: &alarm {null: green, 1: red}
    - type: stat
      title: Jobs that a link or GPU hurts
      query: count(group by (owner) (link:fabric_job_hurt:info or gpu:fabric_job_hurt:info)) or vector(0)
      colours: *alarm
    - type: stat
      title: Links with a fault
      query: count(group by (node, device, port) (link:fabric_fault:info)) or vector(0)
      colours: {null: green, 1: orange}
    - type: stat
      title: Links
      query: count(group by (node, device, port, netdev) (link:fabric_link:info))
    - type: stat
      title: Devices in use
      query: fleet:fabric_used_devices:count
    - type: stat
      title: Daemons that answer
      query: avg(up{job=~".*fabricscope.*"})
      unit: percentunit
      colours: {null: red, 0.9: orange, 1: green}
    - type: table
      title: Alerts
      width: 24
      query: group by (severity, alertname, owner, node, device, switch, slo) (@FIRING)
      columns: [severity, alertname, owner, node, device, switch, slo]
      empty: "-"

  Objectives:
    - type: stat
      title: Met, over 30 days
      about: The share of the time that jobs spent on good devices.
      width: 8
      height: 8
      query: 1 - @MISSED
      legend: "{{slo}}"
      unit: percentunit
      decimals: 3
    - type: stat
      title: Budget left
      width: 8
      height: 8
      query: 1 - @MISSED / (1 - slo:fabric_objective:ratio)
      legend: "{{slo}}"
      unit: percentunit
      colours: {null: red, 0: orange, 0.25: green}
    - type: timeseries
      title: Burn rate, over an hour
      about: At 1 the budget lasts just 30 days.
      query: slo:fabric_burn:rate1h
      legend: "{{slo}}"
      min: 0

  Jobs:
    - type: table
      title: Jobs, by their share of troubled devices
      about: Devices on which a job is hurt by the link, loses packets or is paused.
      needs: [owners]
      query: >-
        count by (owner) (group by (owner, node, device) (
          link:fabric_job_hurt:info
          or device:fabric_job_trouble:ratio{trouble="loss"} > 1e-5
          or device:fabric_job_trouble:ratio{trouble=~"pause|adapter"} > 0.05))
        / count by (owner) (group by (owner, node, device) (device:fabric_job:info or link:fabric_job_hurt:info))
        or 0 * group by (owner) (device:fabric_job:info)
      columns: [owner]
      value: troubled
      unit: percentunit
      opens: [job]
    - type: timeseries
      title: Loss on each job's worst port
      needs: [owners]
      width: 12
      query: topk(10, max by (owner) (device:fabric_job_trouble:ratio{trouble="loss"}))
      legend: "{{owner}}"
      unit: sci
      log: true
      empty: No job loses packets
      opens: [job]

  Links and GPUs:
    - type: table
      title: Link faults in this period
      width: 16
      query: >-
        max by (node, device, port, cause, switch, switch_port, module_serial) (
          last_over_time(link:fabric_fault:info[$__range]))
      columns: [node, device, port, cause, switch, switch_port, module_serial]
      empty: "-"
      opens: [port]
    - type: timeseries
      title: Link faults by cause
      query: count by (cause) (link:fabric_fault:info)
      legend: "{{cause}}"
      min: 0
      empty: No faults
    - type: table
      title: Highest bit error ratios before FEC
      needs: [link]
      query: topk(20, max by (node, device, port) (link:fabric_ber:ratio5m))
      columns: [node, device, port]
      value: BER
      unit: sci
      opens: [port]
    - type: table
      title: Least light
      about: How far the dimmest lane is above its module's low alarm.
      needs: [optics]
      query: bottomk(20, min by (node, device, port) (link:fabric_receive_margin:decibels))
      columns: [node, device, port]
      value: margin
      ascending: true
      unit: dB
      opens: [port]
    - type: timeseries
      title: Mean utilisation
      needs: [bytes]
      width: 12
      query: fleet:fabric_utilization:avg
      legend: transmit
      unit: percentunit
      min: 0
    - type: table
      title: GPU faults in this period
      needs: [gpu]
      query: max by (node, gpu, cause) (last_over_time(gpu:fabric_fault:info[$__range]))
      columns: [node, gpu, cause]
      empty: "-"
