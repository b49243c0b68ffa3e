# A whole configuration for nodes that run fabricscope under systemd. To add it to a Prometheus that
# you already have, copy the job and the rules.
global:
  evaluation_interval: 15s

rule_files: ["*.rules.yml"]

scrape_configs:
  - job_name: fabricscope
    scrape_interval: 15s
    # The daemon's own `node`, `namespace` and `pod` labels say whose traffic it is. Keep them.
    honor_labels: true
    file_sd_configs:
      - files: [fabricscope-nodes.yml]
    relabel_configs:
      # Put `node` on every series: the target's host, unless the file gives it another name.
      - source_labels: [node, __address__]
        regex: ';\[?(.+?)\]?(?::\d+)?'
        target_label: node
