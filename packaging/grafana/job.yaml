title: Job
period: 1h
keys: [owner]
variables:
  owner: {label: Job, query: "label_values(device:fabric_job:info, owner)"}
  # All of them are written out, so that a query reads the job's series and not the fleet's.
  nodes: {label: Nodes, all: "", query: "label_values(device:fabric_job:info{owner=`${owner:raw}`}, node)"}
define:
  NODES: node=~`${nodes:regex}`
  OWNER: owner=`${owner:raw}`
  OTHERS: owner!=`${owner:raw}`
  JOB: device:fabric_job:info{@OWNER, @NODES}
  # A virtual function has its own RDMA counters, and its parent's link.
  ON_ITS_FUNCTIONS: >-
    and on (node, device) label_replace(group by (node, via) (@JOB), "device", "$1", "via", "(.*)")
  ON_ITS_LINKS: and on (node, device) @JOB
  ON_ITS_GPUS: and on (node, UUID) gpu:fabric_job:info{@OWNER, @NODES}
  ITS_SWITCHES: group by (switch) (link:fabric_link:info{@NODES, switch!=""} @ON_ITS_LINKS)
  WITH_SWITCH: >-
    * on (node, device) group_left (switch) topk by (node, device) (1, link:fabric_link:info{switch!=""})
  HELD_BACK: trouble=~"loss|pause|cnp"
rows:
  The job:
    - type: stat
      title: Nodes
      needs: [owners]
      query: count(group by (node) (@JOB))
    - type: stat
      title: Links that hurt it
      query: count(link:fabric_job_hurt:info{@OWNER}) or vector(0)
      colours: &alarm {null: green, 1: red}
    - type: stat
      title: GPUs that hurt it
      query: count(gpu:fabric_job_hurt:info{@OWNER}) or vector(0)
      colours: *alarm
    - type: text
      title: To name the cause
      options:
        content: >-
          `fabricscope why --prometheus URL --since ${__from:date:seconds} --at ${__to:date:seconds}`
          with the job's `--workload` or `--slurm-job`
    - type: timeseries
      title: Step time of the slowest ranks
      about: From the job's own training_step_duration_seconds.
      needs: [owners, steps]
      query: >-
        topk(10, max by (node, rank) (
          training_step_duration_seconds{@NODES, slurm_job!=""} and on (node, slurm_job) @JOB
          or training_step_duration_seconds{@NODES, slurm_job=""} and on (node, namespace) @JOB))
      legend: "rank {{rank}} on {{node}}"
      unit: s
      min: 0
    - type: timeseries
      title: Sent
      needs: [owners, bytes]
      query: >-
        8 * sum(max by (node, device, port) (rate(fabric_rdma_transmit_bytes_total{@NODES}[$__rate_interval]))
          @ON_ITS_FUNCTIONS)
      legend: all its ports
      unit: bps
      min: 0
    - type: timeseries
      title: Packets on each port
      about: In a collective all ranks wait for the slowest, so the quietest port need not be the culprit.
      needs: [owners]
      queries:
        most: max(port:fabric_packets:rate1m{@NODES} @ON_ITS_FUNCTIONS)
        median: quantile(0.5, port:fabric_packets:rate1m{@NODES} @ON_ITS_FUNCTIONS)
        least: min(port:fabric_packets:rate1m{@NODES} @ON_ITS_FUNCTIONS)
      unit: pps
      min: 0

  Its links:
    - type: table
      title: Links, the worst first
      needs: [owners]
      width: 24
      query: >-
        max by (node, device, port, switch, switch_port, module_serial) (
          (2 * link:fabric_link:info{@NODES} and on (node, device, port) link:fabric_job_hurt:info{@OWNER})
          or (link:fabric_link:info{@NODES} and on (node, device, port) link:fabric_fault:info{@NODES} @ON_ITS_LINKS)
          or (0 * link:fabric_link:info{@NODES} @ON_ITS_LINKS))
      columns: [node, device, port, switch, switch_port, module_serial]
      value: health
      names: {0: sound, 1: weak, 2: hurts the job}
      opens: [port]
    - type: timeseries
      title: Loss
      about: For each packet. One bad link shows here at both ends of its connections.
      needs: [owners]
      query: topk(10, port:fabric_loss:ratio1m{@NODES} @ON_ITS_FUNCTIONS)
      legend: &port "{{node}} {{device}}/{{port}}"
      unit: sci
      log: true
      empty: No loss
      opens: [port]
    - type: timeseries
      title: Damaged frames
      about: These show only on the bad link.
      needs: [owners, link]
      query: topk(10, max by (node, device, port) (link:fabric_errors:rate1m{@NODES}) @ON_ITS_LINKS)
      legend: *port
      unit: cps
      empty: No errors
      opens: [port]
    - type: timeseries
      title: Time in pause
      needs: [owners, link, congestion]
      query: topk(10, port:fabric_paused:ratio1m{@NODES} @ON_ITS_LINKS)
      legend: "{{node}} {{device}}/{{port}} {{direction}}"
      unit: percentunit
      empty: No pauses
      opens: [port]

  Whose traffic affected whom:
    - type: table
      title: Who sends on the switches where this job is held back
      about: >-
        The jobs below each switch at which this one loses packets, is paused or is told to slow down,
        itself included. Sharing a switch makes a suspect, not a culprit.
      needs: [owners, neighbors]
      query: >-
        sum by (owner, switch) (
          device:fabric_job:info * on (node, via) group_left ()
            sum by (node, via) (label_replace(port:fabric_packets:rate1m, "via", "$1", "device", "(.*)"))
          @WITH_SWITCH)
        and on (switch) (device:fabric_job_trouble:ratio{@OWNER, @HELD_BACK} @WITH_SWITCH)
      columns: [owner, switch]
      value: packets
      unit: pps
      empty: "-"
      opens: [job]
    - type: table
      title: Who is held back on the switches where this job sends
      about: Each other job's worst share of packets lost, time in pause or congestion notifications.
      needs: [owners, neighbors, second job]
      query: >-
        max by (owner, switch, trouble) (device:fabric_job_trouble:ratio{@OTHERS, @HELD_BACK} @WITH_SWITCH)
        and on (switch) @ITS_SWITCHES
      columns: [owner, switch, trouble]
      value: share
      unit: percentunit
      empty: "-"
      opens: [job]
    - type: timeseries
      title: Who sends to this job's nodes
      about: As the switches saw it. A flow counts once, however many of them it crossed.
      needs: [owners, sflow]
      query: >-
        topk(10, 8 * sum by (source_namespace, source_workload, source_slurm_job) (
          max by (source_address, destination_address, source_namespace, source_workload, source_slurm_job) (
            sum without (switch_port) (owner:fabric_switch_bytes:rate1m{destination_node=~`${nodes:regex}`}))))
      legend: "{{source_namespace}} {{source_workload}}{{source_slurm_job}}"
      unit: bps
    - type: table
      title: Dropped on the way to its nodes, in the worst minute
      needs: [owners, sflow]
      width: 10
      query: >-
        max by (switch, switch_port, reason, source_workload, source_slurm_job, destination_node) (
          max_over_time(owner:fabric_drops:increase1m{destination_node=~`${nodes:regex}`}[$__range]))
      columns: [switch, switch_port, reason, source_workload, source_slurm_job, destination_node]
      value: packets
      decimals: 0
      empty: "-"
    - type: table
      title: Other jobs on its links
      needs: [owners, second job]
      width: 6
      query: count by (owner) (device:fabric_job:info{@OTHERS, @NODES} @ON_ITS_LINKS)
      columns: [owner]
      value: links
      empty: "-"
      opens: [job]

  Its GPUs:
    - type: timeseries
      title: Slowest SM clocks
      needs: [gpu]
      query: bottomk(10, min by (node, gpu) (fabric_gpu_clock_hertz{@NODES, clock="sm"} @ON_ITS_GPUS))
      legend: &gpu "{{node}} GPU {{gpu}}"
      unit: hertz
    - type: timeseries
      title: Hottest GPUs
      needs: [gpu]
      query: topk(10, max by (node, gpu) (fabric_gpu_temperature_celsius{@NODES, sensor="gpu"} @ON_ITS_GPUS))
      legend: *gpu
      unit: celsius
    - type: timeseries
      title: SM activity
      about: From dcgm-exporter. A straggler computes while its peers wait.
      needs: [gpu, dcgm]
      queries:
        most: max(DCGM_FI_PROF_SM_ACTIVE and on (UUID) gpu:fabric_job:info{@OWNER, @NODES})
        median: quantile(0.5, DCGM_FI_PROF_SM_ACTIVE and on (UUID) gpu:fabric_job:info{@OWNER, @NODES})
      unit: percentunit
      min: 0
