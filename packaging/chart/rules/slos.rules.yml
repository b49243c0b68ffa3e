# The fabric's objectives. Each is a share of the time that jobs spend on devices, so a link that
# nobody uses spends no budget. The alerts on them are in alerts.rules.yml.
groups:
  - name: fabricscope-slos
    rules:
      - record: slo:fabric_objective:ratio
        labels: {slo: links}
        expr: vector(0.999)
      - record: slo:fabric_objective:ratio
        labels: {slo: delivery}
        expr: vector(0.999)
      - record: slo:fabric_objective:ratio
        labels: {slo: flow}
        expr: vector(0.99)

      # The devices that jobs use, and those of them that miss each objective.
      - record: fleet:fabric_used_devices:count
        expr: count(group by (node, device) (device:fabric_job:info or link:fabric_job_hurt:info)) or vector(0)
      - record: slo:fabric_bad_devices:count
        labels: {slo: links}
        expr: count(group by (node, device) (link:fabric_job_hurt:info)) or vector(0)
      - record: slo:fabric_bad_devices:count
        labels: {slo: delivery}
        expr: count(group by (node, device) (device:fabric_job_trouble:ratio{trouble="loss"} > 1e-5)) or vector(0)
      - record: slo:fabric_bad_devices:count
        labels: {slo: flow}
        expr: count(group by (node, device) (device:fabric_job_trouble:ratio{trouble="pause"} > 0.05)) or vector(0)

      # How fast the budget goes: at 1 it lasts just the 30 days.
      - record: slo:fabric_burn:rate5m
        expr: |
          sum_over_time(slo:fabric_bad_devices:count[5m]) / (1 - slo:fabric_objective:ratio)
          / on () group_left () clamp_min(sum(sum_over_time(fleet:fabric_used_devices:count[5m])), 1)
      - record: slo:fabric_burn:rate30m
        expr: |
          sum_over_time(slo:fabric_bad_devices:count[30m]) / (1 - slo:fabric_objective:ratio)
          / on () group_left () clamp_min(sum(sum_over_time(fleet:fabric_used_devices:count[30m])), 1)
      - record: slo:fabric_burn:rate1h
        expr: |
          sum_over_time(slo:fabric_bad_devices:count[1h]) / (1 - slo:fabric_objective:ratio)
          / on () group_left () clamp_min(sum(sum_over_time(fleet:fabric_used_devices:count[1h])), 1)
      - record: slo:fabric_burn:rate6h
        expr: |
          sum_over_time(slo:fabric_bad_devices:count[6h]) / (1 - slo:fabric_objective:ratio)
          / on () group_left () clamp_min(sum(sum_over_time(fleet:fabric_used_devices:count[6h])), 1)
      - record: slo:fabric_burn:rate3d
        expr: |
          sum_over_time(slo:fabric_bad_devices:count[3d]) / (1 - slo:fabric_objective:ratio)
          / on () group_left () clamp_min(sum(sum_over_time(fleet:fabric_used_devices:count[3d])), 1)
