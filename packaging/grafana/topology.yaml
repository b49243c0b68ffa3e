# The node graph takes two tables, whose columns here are labels: `nodes` with an `id`, and `edges`
# with an `id`, a `source` and a `target`. An edge to a node that is not listed breaks the panel, so
# both are made of the same links.
title: Topology
period: 1h
variables:
  switch: {label: Switch, all: .*, query: "label_values(fabric_neighbor_info, switch)"}
  owner: {label: Job, all: .*, query: "label_values(device:fabric_job:info, owner)"}
define:
  SWITCH: switch=~`${switch:regex}`, switch!=""
  # A link has no `owner`, which only All matches. Links without a device are those of switches.
  CHOSEN: >-
    (group by (node, device, port, netdev, switch, switch_port) (
       link:fabric_link:info{@SWITCH, owner=~`${owner:regex}`}
       or fabric_neighbor_info{@SWITCH, owner=~`${owner:regex}`, device="", kind="switch"}
       or link:fabric_link:info{@SWITCH} and on (node, device) device:fabric_job:info{owner=~`${owner:regex}`}))
  # 0 is sound, 1 weak, and 2 hurts a job.
  HEALTH: >-
    (@CHOSEN * on (node, device, port, netdev) group_left () group by (node, device, port, netdev) (link:fabric_fault:info)
     * on (node, device, port) group_left () max by (node, device, port) (
       2 * link:fabric_job_hurt:info or link:fabric_fault:info)
     or 0 * @CHOSEN)
rows:
  Nodes and switches:
    - type: nodeGraph
      title: Links by health
      about: >-
        Red hurts a job, orange is weak, green is sound. A node or a switch has the colour of its worst
        link. Grafana draws some 200 nodes at a time, so choose a switch or a job in a larger fabric.
      needs: [neighbors]
      queries:
        nodes: >-
          label_replace(label_replace(label_replace(label_replace(
            count_values by (id) ("detail__health", max by (id) (
              label_replace(@HEALTH, "id", "$1", "node", "(.*)")
              or label_replace(@HEALTH, "id", "$1", "switch", "(.*)"))),
            "title", "$1", "id", "(.*)"),
            "arc__sound", "1", "detail__health", "0"),
            "arc__weak", "1", "detail__health", "1"),
            "arc__hurting", "1", "detail__health", "2")
        edges: >-
          label_replace(label_replace(label_replace(label_replace(label_replace(label_join(label_join(
            count_values without () ("detail__health", @HEALTH),
            "id", " ", "node", "device", "port", "netdev", "switch", "switch_port"),
            "mainstat", " ", "device", "switch_port"),
            "source", "$1", "switch", "(.*)"),
            "target", "$1", "node", "(.*)"),
            "color", "green", "detail__health", "0"),
            "color", "orange", "detail__health", "1"),
            "color", "red", "detail__health", "2")
      transformations:
        - id: convertFieldType
          options:
            conversions:
              - {targetField: arc__sound, destinationType: number}
              - {targetField: arc__weak, destinationType: number}
              - {targetField: arc__hurting, destinationType: number}
      options:
        nodes:
          arcs:
            - {field: arc__sound, color: green}
            - {field: arc__weak, color: orange}
            - {field: arc__hurting, color: red}
    - type: table
      title: Links, the worst first
      needs: [neighbors]
      width: 24
      query: topk(500, @HEALTH)
      columns: [node, device, port, netdev, switch, switch_port]
      value: health
      names: {0: sound, 1: weak, 2: hurts a job}
      opens: [port]
