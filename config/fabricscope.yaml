# fabricscope needs no configuration. Every key is here with its default; remove a "#" to change it.
#
# The file is read from /etc/fabricscope/fabricscope.yaml, or from --config. Flags override it, and
# any key can be a flag: --set rdma.vf_interval=1m. Try a change with `fabricscope run
# --check-config`, and apply it with SIGHUP or `systemctl reload fabricscope`.
#
# Durations are written 500ms, 5s, 1h30m or 7d. Patterns are the shell's: mlx5_*, "mlx5_[0-3]".

# Where /metrics is served: ":19400" for every address, "127.0.0.1:19400" or "[::1]:19400".
# A change needs a restart.
#listen: ":19400"

# The `node` label of fabric_node_info. Empty means the host's name.
#node_name: ""

# Time between passes. A source that is silent for three of them is stuck, and its series go.
#interval: 5s

# Collectors by name. "default" stands for the usual ones, and "-name" leaves one out.
#collectors: [default]

# [node_exporter] also gives the node_infiniband_* series.
#compat: []

# The folder that stands for /sys.
#sysfs: /sys

# Where what must outlive the process is kept. The unit and the chart make this folder; where it
# does not exist, or with "", nothing is kept.
#state_dir: /var/lib/fabricscope

devices:
  # RDMA devices to watch; empty means all. No collector opens a file of any other.
  #include: []
  # RDMA devices to leave alone, even if included.
  #exclude: []
  # Follow a device into the network namespace of a Pod that has it to itself. This happens only
  # with CAP_SYS_ADMIN, which the drop-in pod-devices.conf gives.
  #follow_into_pods: true
  # Where `ip netns` and container runtimes keep network namespaces by name.
  #named_namespaces: /run/netns

netdevs:
  # `link`, `optics` and `neighbors` cover the netdevs behind the RDMA ports of physical functions,
  # and these too. A bond or a VLAN stands for the netdevs below it.
  #include: []
  # Netdevs to leave alone, even if included.
  #exclude: []

recorder:
  # How long the flight recorder keeps every counter and gauge.
  #retention: 10m
  # The most memory that it takes for that. Past it, the oldest passes go first.
  #max_bytes: 8388608
  # How far back the fabric_peak_* gauges reach. Make it no shorter than the time between scrapes.
  #peak_window: 1m

snapshots:
  # Save a snapshot in state_dir when a critical finding is new.
  #enabled: true
  # The least time between two, also across restarts. A finding that comes sooner waits.
  #min_interval: 5m
  # The most disk that they take together. Past it, repeats of one fault go first.
  #max_bytes: 67108864

http:
  # Serve HTTPS with this PEM certificate chain and key. They are read again on a reload.
  #tls_certificate_file: ""
  #tls_key_file: ""
  # Admit only clients with a certificate that one of these PEM authorities signed.
  #client_ca_file: ""
  # Demand "Authorization: Bearer" with this file's token, except on /healthz and /readyz.
  #bearer_token_file: ""

  # A change to these three needs a restart.
  # The time for a whole connection, from the handshake to the last byte read.
  #timeout: 10s
  # Threads that answer requests. A slow client does not hold one.
  #workers: 2
  # Past this many, the oldest connection is closed.
  #max_connections: 256

rdma:
  # Counter files to read, by name; empty means all.
  #include_counters: []
  # Counter files that are never opened.
  #exclude_counters: []
  # Time between reads of a virtual function. If `interval` is set and this is not, it follows
  # `interval`.
  #vf_interval: 30s
  # If false, a virtual function that no Pod has and no process has open shows its state alone.
  #unowned_vf_counters: true
  # Counter files kept open. Reading one costs a third of the CPU, and pins 4 KiB in the kernel.
  #kept_descriptors: 2000

optics:
  # Time between readings of a module. A change of carrier brings one forward.
  #interval: 30s
  # Time that a pass may keep the RTNL lock. Beyond it, ports are read in turn.
  #lock_budget: 250ms

link:
  # Statistics of `ethtool -S` to export besides those with a common name: ["rx*_packets"].
  #statistics: []
  # Time between reads of speed, FEC mode, pause and DCB settings. A carrier change reads them too.
  #settings_interval: 30s
  # The time that a pass may spend in calls that hold the RTNL lock. Then it goes on next time.
  #lock_budget: 250ms

pci:
  # Time between reads of an adapter's temperatures. Each is a firmware command.
  #temperature_interval: 30s

devlink:
  # Instances to read besides those of the RDMA adapters, as `devlink dev` prints them.
  #include: []
  # Time between reads of the firmware versions, which firmware answers.
  #firmware_interval: 5m
  # Time between reads of the trap counters.
  #trap_interval: 30s
  # The most traps exported for one instance; 0 means none.
  #max_traps: 8

gpu:
  # nvidia-smi, by its absolute path. With another `sysfs` it is run only if this is set.
  #program: /usr/bin/nvidia-smi
  # Its root, in place of programs.root, where the driver lives in a container: /run/nvidia/driver.
  #root: ""
  # Time between readings. Each takes up to four runs.
  #interval: 30s
  # The same while no GPU is in use or in persistence mode, so that each reading wakes them.
  #asleep_interval: 10m
  # A reading that takes longer is killed, and is a finding.
  #timeout: 20s
  # Where Xids are read, which needs systemd/gpu.conf; "" for nowhere. With another `sysfs` it is
  # read only if this is set.
  #kernel_log: /dev/kmsg

programs:
  # In a container: the folder where the host's files are mounted. Helper programs run with it as
  # their root, so their paths stay the host's. It needs CAP_SYS_CHROOT.
  #root: ""

mlxlink:
  # The collector is off unless `collectors` names it, and needs systemd/mlxlink.conf.
  # NVIDIA's mlxlink, or mstflint's mstlink, by its absolute path.
  #program: /usr/bin/mlxlink
  # Time between runs for each InfiniBand port.
  #interval: 1m
  # A run that takes longer is killed.
  #timeout: 10s

# Off unless `collectors` names it. It needs the capabilities of systemd/flows.conf.
flows:
  # The share of a process's time that probes may take. Beyond it they sample; 100% never does.
  #budget: 1%
  # Peers that have series of their own, over all owners and devices. The rest are "other".
  #max_peers: 64
  # Likewise owners, each counted once for each device that it uses.
  #max_owners: 32
  # How long a series stays after its last queue pair has gone.
  #linger: 2m
  # Time between searches for processes that the probes have missed.
  #survey_interval: 30s

  # A change to these three needs a restart.
  # Patterns for the names of the processes to probe; empty means all.
  #commands: []
  # Queue pairs that can be followed at once. Each takes 0.8 KiB of the kernel's memory.
  #max_queue_pairs: 16384
  # "perf" uses perf uprobes even where the kernel has uprobe_multi links.
  #mechanism: auto

sflow:
  # Where to take in switches' sFlow, such as ":6343". Giving it switches the collector on.
  #listen: ""
  # Senders to listen to, as addresses or subnets: [10.0.0.0/24, "2001:db8::/64"]. Empty means all.
  #allow: []
  # Names for switches, by their own name or their agent's address. The first that fits decides,
  # and * carries text over: [10.0.0.3=leaf3, "*.example.net=*"]
  #switch_aliases: []
  # Names for ports, by switch and then name or ifIndex: [leaf3/17=swp17, "spine*/Et*=Ethernet*"]
  #port_aliases: []
  # Past these limits, series are summed as "other". Ports and flows count over all switches. A flow
  # is a pair of addresses at a port; those with drops have as much room again.
  #max_switches: 256
  #max_ports: 4096
  #max_flows: 8192
  # How long a switch, a port or a flow keeps its series after its last sample. Keep it well above
  # the switches' polling interval.
  #expiry: 5m

# Off unless `collectors` names it. It needs the capabilities of systemd/drops.conf.
drops:
  # Which packets count when the kernel's software drops them: roce, all or none. A healthy host
  # drops many that are not RoCE.
  #software: roce
  # Likewise for those that a switch's or an adapter's hardware drops and reports in a devlink trap.
  #hardware: all
  # Series of fabric_kernel_flow_drops_total. The rest are summed as "other".
  #max_flows: 128
  # The mean rate at which the kernel's alerts are read. Those that then find no room are counted.
  #alerts_per_second: 20000

# Off until `peers` or `allow` names somebody. It sends packets, and needs systemd/probe.conf.
probe:
  # The addresses of peers' rails, to probe all the time. "192.0.2.7@mlx5_3" says from which device.
  # A node skips its own, so one list serves a fleet.
  #peers: []
  # Pairs of a rail and a peer. Past this, each node takes its own share of the list.
  #max_peers: 64
  # Time between pings to one peer, and when one is lost.
  #interval: 2s
  #timeout: 1s
  # UDP source ports to go through, for ECMP.
  #paths: 16
  # Those of the job, as in NCCL_IB_TC and NCCL_IB_SL. Answers come back in the same.
  #traffic_class: 0
  #service_level: 0
  # 0 takes each port's first RoCE v2 GID with an IPv4 address, or else with a global IPv6 one.
  #gid_index: 0
  # The UDP port, at each rail's address, where queue pairs are found. It is the same on all nodes.
  #port: 19401
  # Addresses and subnets whose probes are answered. Empty means that nothing listens.
  #allow: []
  # The most that one rail answers.
  #answers_per_second: 5000
  # Bandwidth tests that those peers may run, such as 100G. Empty means none.
  #max_bandwidth: ""
  #max_duration: 10s

owners:
  # Time between looks at who uses a device. If `interval` is set and this is not, it follows
  # `interval`.
  #interval: 15s
  # Owners named for each device. The rest are summed as command="other".
  #max_per_device: 12
  # The mean rate at which one adapter is asked for its queue pairs' states.
  #queries_per_second: 100
  # The most that it is asked at a time. A device with more has no queue pair series.
  #max_queue_pairs: 16384
  # Watch this node's Pods at the API server, for the `workload` label. `node_name` must be the
  # Node's name.
  #workloads: false
  # The host's /proc, the kubelet's two log folders, and the file that names users.
  #procfs: /proc
  #pod_logs: /var/log/pods
  #container_logs: /var/log/containers
  #passwd: /etc/passwd

neighbors:
  # Netdevs to watch besides those that `link` covers.
  #netdevs: []
  # host or switch. "auto" takes a machine with ports named Ethernet0 or swp1, and no RDMA device,
  # for a switch.
  #role: auto
  # Where LLDP comes from: lldpd, the built-in listener, or with "auto" lldpd where it answers.
  #source: auto
  # lldpd's socket, and the program that asks it. Under systemd they need systemd/lldpd.conf.
  #lldpd_socket: /run/lldpd.socket
  #lldpcli: /usr/sbin/lldpcli
  # Ask each InfiniBand port's neighbour who it is. This sends packets, one hop far, and needs
  # systemd/infiniband.conf.
  #infiniband: false
  # Time between questions to lldpd or an InfiniBand neighbour. If `interval` is set and this is
  # not, it follows `interval`.
  #interval: 30s
  # Neighbours kept for one port.
  #max_per_port: 4

# Which network a port belongs to. A rule is a subnet, or a pattern for a netdev, a bond or VLAN
# above it, an RDMA device or a PCI address: ["rail*", "mlx5_[0-7]", 10.1.0.0/16].
# docs/collectors/neighbors.md has the defaults for a port that no rule names.
networks:
  # If this is set, every port that no rule names is "other".
  #scale_out: []
  # This overrides `scale_out`,
  #storage: []
  # and this overrides both. Name ports that have no cable here.
  #other: []

# What `check` and the daemon find fault with. docs/check.md has each threshold's source.
checks:
  # The time that the daemon's own verdict is about. `check` has --window.
  #window: 1m
  # Time between verdicts, at most half of `window`. If `interval` is set and this is not, it
  # follows `interval`.
  #interval: 15s
  # The cabling sheet, in CSV or YAML, read again when it changes. See docs/cabling-sheet.md.
  #expect: ""
  # Checks or groups to leave out, everywhere or at one port: [cnp_rate, "odd_firmware@mlx5_8"].
  #skip: []
  # Ports that are retired or have no cable, by device, device/port, netdev or PCI address. Nothing
  # about them is a fault, and that they were once up is forgotten.
  #unused_ports: []
  # Ports that must be up, even if they have never been seen so.
  #required_ports: []
  # The least speed of a scale-out port. With 0, ports are only compared with each other.
  #speed_gbps: 0
  # Each of the following makes a finding when it is exceeded.
  #pre_fec_ber_warning: 1e-5
  #pre_fec_ber_critical: 2.4e-4
  # Times that a link goes down in the window.
  #link_downs: 0
  # CRC errors, uncorrectable blocks and symbol errors.
  #errors_per_second_warning: 0
  #errors_per_second_critical: 10
  # InfiniBand's counters are critical above these.
  #symbol_errors_per_hour: 120
  #link_recoveries_per_minute: 5
  # How near a lane may come to its module's low alarm, and how far below the other lanes.
  #light_margin_db: 1
  #lane_spread_db: 4
  # Unless these are set, a module's own limits come first.
  #module_celsius_warning: 65
  #module_celsius_critical: 75
  # How near an adapter may come to the temperature that its driver calls critical.
  #adapter_margin_celsius: 5
  #pcie_correctable_per_second: 1
  # The share of the window for which a link is paused; frames, where no time is counted.
  #paused_share_warning: 0.05
  #paused_share_storm: 0.5
  #pause_frames_per_second: 1000
  # Congestion notifications, and signs of loss, for each packet.
  #cnp_share: 0.01
  #loss_share: 1e-5
  #timeouts_per_second: 1
  #out_of_buffer_per_second: 10
  #discards_per_second: 100
  # How many times the bit errors of its siblings a port or a lane may have.
  #odd_error_factor: 100
  # A GPU's replays and CRC errors, over all its NVLinks.
  #nvlink_errors_per_second: 1
  # How long an Xid that calls for a reset or a look, or a fatal SXid, stays a finding.
  #xid_hold: 1h

kubernetes:
  # The API server, as https://HOST:PORT. Empty means the one that a Pod's environment names.
  #server: ""
  # A folder with the files `token` and `ca.crt`.
  #credentials: /var/run/secrets/kubernetes.io/serviceaccount
