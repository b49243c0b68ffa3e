# `page` means that a job is being hurt, and all else is a `ticket`. docs/runbook.md says what to do.
#
# What changes while a fault lasts, such as its causes, is looked up by the summary and is no label,
# since a new label would be a new alert.
groups:
  - name: fabricscope-alerts
    rules:
      # Links

      - alert: FabricJobOnBadLink
        expr: |
          link:fabric_job_hurt:info
          unless on (switch) switch:fabric_hurting_links:count
          unless on (node) node:fabric_hurting_links:count
        for: 2m
        labels: {severity: page}
        annotations:
          summary: &link >-
            {{ with $labels.owner }}{{ . }} is hurt by the{{ else }}Weak{{ end }} link of
            {{ $labels.node }} {{ $labels.device }}/{{ $labels.port }}
            {{- with $labels.switch }} to {{ . }} {{ $labels.switch_port }}{{ end }}
            {{- $faults := printf "link:fabric_fault:info{node=%q,device=%q,port=%q}" $labels.node $labels.device $labels.port }}
            {{- range printf "group by (module_serial) (last_over_time(%s[10m]))" $faults | query | sortByLabel "module_serial" }}
            {{- with .Labels.module_serial }}, module {{ . }}{{ end }}{{ end }}:
            {{- range printf "group by (cause) (last_over_time(%s[10m]))" $faults | query | sortByLabel "cause" }} {{ .Labels.cause }}{{ end }}
          command: &why >-
            fabricscope why --prometheus {{ $externalURL }}
            {{ if $labels.slurm_job }}--slurm-job {{ $labels.slurm_job }}
            {{- else if $labels.workload }}--workload {{ $labels.owner }}
            {{- else }}--node {{ $labels.node }}{{ end }}
            --at {{ query "time()" | first | value | printf "%.0f" }}
          runbook: docs/runbook.md#fabricjobonbadlink

      - alert: FabricJobsOnBadSwitch
        expr: switch:fabric_hurting_links:count
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} links of the switch {{ $labels.switch }} are hurting jobs"
          command: >-
            fabricscope why --prometheus {{ $externalURL }} --node
            {{ range $i, $_ := printf "link:fabric_job_hurt:info{switch=%q}" $labels.switch | query | sortByLabel "node" }}
            {{- if not $i }}{{ .Labels.node }}{{ end }}{{ end }}
            --at {{ query "time()" | first | value | printf "%.0f" }}
          runbook: docs/runbook.md#fabricjobsonbadswitch

      - alert: FabricJobsOnBadNode
        expr: node:fabric_hurting_links:count
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} links of {{ $labels.node }} are hurting jobs"
          command: *why
          runbook: docs/runbook.md#fabricjobsonbadnode

      # A fault that comes and goes counts as one while its gaps are under ten minutes.
      - alert: FabricWeakLink
        expr: |
          group by (node, device, port, switch, switch_port) (last_over_time(link:fabric_fault:info[10m]))
          unless on (node, device, port) ALERTS{alertname="FabricJobOnBadLink", alertstate="firing"}
          unless on (switch) ALERTS{alertname="FabricJobsOnBadSwitch", alertstate="firing"}
          unless on (node) ALERTS{alertname="FabricJobsOnBadNode", alertstate="firing"}
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: *link
          command: *why
          runbook: docs/runbook.md#fabricweaklink

      # Adapters and settings

      - alert: FabricJobOnBadAdapter
        expr: |
          count by (trouble, owner, namespace, workload, slurm_job) (
            device:fabric_job_trouble:ratio{trouble="adapter"} unless on (node, device) link:fabric_job_hurt:info)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.owner }} is on {{ $value }} adapter(s) with a critical finding"
          # For the job, or the node, that has most of the alert's trouble.
          command: &why_worst >-
            {{ $owner := "" }}{{ with $labels.owner }}{{ $owner = printf ",owner=%q" . }}{{ end -}}
            fabricscope why --prometheus {{ $externalURL }}
            {{ range printf "topk(1, device:fabric_job_trouble:ratio{trouble=%q%s})" $labels.trouble $owner | query }}
            {{- if .Labels.slurm_job }}--slurm-job {{ .Labels.slurm_job }}
            {{- else if .Labels.workload }}--workload {{ .Labels.owner }}
            {{- else }}--node {{ .Labels.node }}{{ end }}{{ end }}
            {{- if and $labels.owner (eq $labels.trouble "cnp" "pause") }} --since 45m{{ end }}
            --at {{ query "time()" | first | value | printf "%.0f" }}
          runbook: docs/runbook.md#fabricjobonbadadapter

      # Whatever else the daemon finds wrong with a node, or with the paths that it probes.
      - alert: FabricNodeFinding
        expr: |
          group by (node, check) (
            (
                fabric_check_finding{scope="node", severity=~"warning|critical", check!~"gpu_.*"}
              or
                fabric_check_finding{check=~"gpu_.*"} unless on (node) gpu:fabric_fault:info
              or
                fabric_check_finding{check=~"gateway|icrc_errors|probe_.*"}
            )
            unless on (node, device, port) link:fabric_fault:info)
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.node }} has the finding {{ $labels.check }}"
          command: *why
          runbook: docs/runbook.md#fabricnodefinding

      # Loss and congestion

      - alert: FabricJobLosingPackets
        expr: owner:fabric_unexplained_loss:ratio unless on () count(owner:fabric_unexplained_loss:ratio) >= 3
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.owner }} loses {{ $value | humanizePercentage }} of the packets on its worst port"
          command: *why_worst
          runbook: docs/runbook.md#fabricjoblosingpackets

      - alert: FabricWidespreadLoss
        expr: count by (trouble) (owner:fabric_unexplained_loss:ratio) >= 3
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} jobs lose packets, and no link of theirs is to blame"
          command: *why_worst
          runbook: docs/runbook.md#fabricwidespreadloss

      # Pauses spread from switch to switch, so there is one alert for the whole fabric.
      - alert: FabricPauseStorm
        expr: |
          count by (trouble) (
            group by (trouble, node, device) (
                device:fabric_job_trouble:ratio{trouble="pause"} > 0.5
              unless on (owner)
                device:fabric_job_trouble:ratio{trouble="adapter"}))
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} port(s) under jobs are paused for most of the time"
          command: *why_worst
          runbook: docs/runbook.md#fabricpausestorm

      - alert: FabricJobCongested
        expr: |
          max by (trouble, owner, namespace, workload, slurm_job) (
              device:fabric_job_trouble:ratio{trouble="pause"} > 0.05
            or on (owner)
              device:fabric_job_trouble:ratio{trouble="cnp"} > 0.01
          )
          unless on (trouble) ALERTS{alertname="FabricPauseStorm", alertstate="firing"}
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.owner }} is held back by congestion: {{ $labels.trouble }} at {{ $value | humanizePercentage }}"
          command: *why_worst
          runbook: docs/runbook.md#fabricjobcongested

      # GPUs

      # One for a job, however many GPUs a hot aisle slows.
      - alert: FabricJobOnBadGPU
        expr: count by (owner, namespace, workload, slurm_job) (gpu:fabric_job_hurt:info)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: >-
            {{ $labels.owner }} is hurt by {{ $value }} GPU(s)
            {{- range printf `topk(3, gpu:fabric_fault:info{cause=~"lost|xid|ecc|throttled"} and on (node, UUID) gpu:fabric_job_hurt:info{owner=%q})` $labels.owner | query | sortByLabel "node" -}}
            ; {{ .Labels.node }} GPU {{ .Labels.gpu }}: {{ .Labels.cause }}{{ end }}
          command: >-
            fabricscope why --prometheus {{ $externalURL }}
            {{ range printf "topk(1, gpu:fabric_job_hurt:info{owner=%q})" $labels.owner | query }}
            {{- if .Labels.slurm_job }}--slurm-job {{ .Labels.slurm_job }}
            {{- else if .Labels.workload }}--workload {{ .Labels.owner }}
            {{- else }}--node {{ .Labels.node }}{{ end }}{{ end }}
            --at {{ query "time()" | first | value | printf "%.0f" }}
          runbook: docs/runbook.md#fabricjobonbadgpu

      - alert: FabricWeakGPU
        expr: |
          group by (node, gpu, UUID) (last_over_time(gpu:fabric_fault:info[10m]))
          unless on (node, UUID) (
            gpu:fabric_job_hurt:info and on (owner) ALERTS{alertname="FabricJobOnBadGPU", alertstate="firing"})
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: >-
            GPU {{ $labels.gpu }} of {{ $labels.node }}:
            {{- range printf "last_over_time(gpu:fabric_fault:info{node=%q,UUID=%q}[10m])" $labels.node $labels.UUID | query | sortByLabel "cause" }} {{ .Labels.cause }}{{ end }}
          command: *why
          runbook: docs/runbook.md#fabricweakgpu

      # Objectives

      # 2% of the budget in an hour, or 5% in six, and still going. It is for what no other page tells.
      - alert: FabricSLOFastBurn
        expr: |
          (
              slo:fabric_burn:rate1h > 14.4 and slo:fabric_burn:rate5m > 14.4
            or
              slo:fabric_burn:rate6h > 6 and slo:fabric_burn:rate30m > 6 and slo:fabric_burn:rate5m > 6
          )
          unless on () last_over_time(
            ALERTS{alertname=~"Fabric.*", alertname!="FabricSLOFastBurn", severity="page", alertstate="firing"}[10m])
        for: 10m
        labels: {severity: page}
        annotations:
          summary: &burn >-
            The objective {{ $labels.slo }} spends its budget {{ $value | printf "%.1f" }} times too fast
          # For the node that has had most of it.
          command: &why_burn >-
            {{ $bad := `link:fabric_job_hurt:info` -}}
            {{ if eq $labels.slo "delivery" }}{{ $bad = `device:fabric_job_trouble:ratio{trouble="loss"}` }}{{ end -}}
            {{ if eq $labels.slo "flow" }}{{ $bad = `device:fabric_job_trouble:ratio{trouble="pause"}` }}{{ end -}}
            fabricscope why --prometheus {{ $externalURL }} --node
            {{ range printf "topk(1, sum by (node) (sum_over_time(%s[6h])))" $bad | query }}{{ .Labels.node }}{{ end }}
            --since 6h --at {{ query "time()" | first | value | printf "%.0f" }}
          runbook: docs/runbook.md#fabricslofastburn

      # 10% in three days.
      - alert: FabricSLOSlowBurn
        expr: |
          slo:fabric_burn:rate3d > 1 and slo:fabric_burn:rate6h > 1
          unless on (slo) ALERTS{alertname="FabricSLOFastBurn", alertstate="firing"}
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: *burn
          command: *why_burn
          runbook: docs/runbook.md#fabricsloslowburn

      # fabricscope itself

      - alert: FabricMonitoringBlind
        expr: |
          count(up{job=~".*fabricscope.*"} == 0) > clamp_min(count(up{job=~".*fabricscope.*"}) / 10, 2)
          or
          absent(fabric_build_info)
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Prometheus reaches no fabricscope daemon, or misses over a tenth of them
          runbook: docs/runbook.md#fabricmonitoringblind

      - alert: FabricDaemonDown
        expr: |
          max by (node) (up{job=~".*fabricscope.*"}) == 0
          unless on () ALERTS{alertname="FabricMonitoringBlind"}
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Prometheus cannot scrape the daemon of {{ $labels.node }}"
          runbook: docs/runbook.md#fabricdaemondown

      - alert: FabricCollectorFailing
        expr: group by (node, collector) (fabric_collector_up == 0)
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The collector {{ $labels.collector }} of {{ $labels.node }} fails or is stuck"
          runbook: docs/runbook.md#fabriccollectorfailing

      - alert: FabricJobsInvisible
        expr: |
          count(
            group by (node) (port:fabric_packets:rate1m > 10000)
            unless on (node) fabric_owner_contexts{command!="unknown"}
            unless on (node) fabric_owner_queue_pairs{command!="unknown", command!="[ib_core]", command!="[mlx5_ib]"})
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} node(s) carry traffic of no known owner, so that nothing there can page"
          runbook: docs/runbook.md#fabricjobsinvisible

      - alert: FabricLabelsWrong
        expr: count by (job) (fabric_build_info{node=""} or fabric_owner_contexts{exported_pod!=""})
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The scrape job {{ $labels.job }} lacks the label node, or honor_labels"
          runbook: docs/runbook.md#fabriclabelswrong

      - alert: FabricSwitchSilent
        expr: |
          group by (switch) (fabric_sflow_datagrams_total offset 1h)
          unless on (switch) rate(fabric_sflow_datagrams_total[5m]) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "The switch {{ $labels.switch }} has stopped sending sFlow"
          runbook: docs/runbook.md#fabricswitchsilent
