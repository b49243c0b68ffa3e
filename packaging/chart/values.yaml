# docs/kubernetes.md explains the choices, and what each one grants.

image:
  # Where you put what packaging/image made. The default is the name that it has once imported.
  repository: localhost/fabricscope
  # Empty means the chart's appVersion.
  tag: ""
  # "sha256:…", as packaging/image prints it. It overrides the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# /metrics is served on this port of every node.
port: 19400

# Capabilities and mounts follow these.
collectors:
  rdma: true
  link: true
  optics: true
  pci: true
  devlink: true
  owners: true
  neighbors: true
  gpu: true
  checks: true
  flows: false
  mlxlink: false
  drops: false

# The daemon's settings, as in config/fabricscope.yaml. Privileges follow these too.
config:
  devices:
    # Follow a device into the Pod that has it to itself. It takes CAP_SYS_ADMIN.
    follow_into_pods: false
  owners:
    # Name each Pod's workload. It takes `list` and `watch` on all Pods.
    workloads: false

# The folder of each node for what must outlive the Pod, such as the snapshots that a critical
# finding saves. It is made if it is not there. With "", nothing is kept.
stateDir: /var/lib/fabricscope

# The image holds only fabricscope, so nvidia-smi, mlxlink and lldpcli are the host's own.
hostPrograms:
  enabled: false
  # What they see of the host, read-only. Add /etc/mft for NVIDIA's MFT.
  paths: [/usr, /bin, /sbin, /lib, /lib64, /etc/ld.so.cache, /dev/null]

# Without this, `gpu` sees only which GPUs there are, whether they are on the bus, and their
# adapters. nvidia-smi and the kernel's log need hostPrograms.enabled and securityContext.privileged.
gpuAccess: false

# The daemon's. It has no CPU limit, since a throttled pass would look like a stuck adapter.
# The requests cover every collector and the kernel's memory for them: see docs/performance.md.
# With mlxlink, which runs once for each port at the same time, raise the limit to 2Gi.
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 256Mi}
# Merged over the daemon's, as for seLinuxOptions.
securityContext: {}
# Added to those that the collectors need, as SYS_ADMIN for `flows` before Linux 6.6.
extraCapabilities: []
# For certificates and tokens. The daemon and the sidecar both get the mounts.
extraVolumes: []
extraVolumeMounts: []

nodeSelector:
  kubernetes.io/os: linux
affinity: {}
# A node that is tainted for its GPUs, or for being sick, is the one to watch.
tolerations:
  - operator: Exists
priorityClassName: ""
podAnnotations: {}
podLabels: {}
updateStrategy:
  rollingUpdate: {maxUnavailable: 10%}

# The sidecar that writes its Node's topology labels.
label:
  enabled: true
  # Whose keys to write: fabricscope, unifabric or topograph.
  preset: fabricscope
  # Other keys, by level: {leaf: example.com/rack}. An empty one leaves that level out.
  keys: {}
  # Also keep the Node's condition FabricUnhealthy, from the daemon's checks.
  condition: false
  dryRun: false
  # Confine each sidecar to its own Node and its own keys. Without it, each can change every Node.
  admissionPolicy: true
  extraArgs: []
  resources:
    requests: {cpu: 5m, memory: 16Mi}
    limits: {memory: 32Mi}

# A CronJob that rebuilds the fabric map from every node's neighbours.
discovery:
  enabled: false
  # The URL of the Prometheus that scrapes the daemons.
  prometheus: ""
  schedule: "*/15 * * * *"
  # The image has no certificates, so https needs --prometheus-ca-file and a volume.
  extraArgs: []
  extraVolumes: []
  extraVolumeMounts: []
  nodeSelector:
    kubernetes.io/os: linux
  affinity: {}
  tolerations: []
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

# One more daemon, for the switches to send their sFlow to.
sflow:
  enabled: false
  # Its settings, as in config/fabricscope.yaml. Name the switches: {sflow: {allow: [10.0.0.0/24]}}.
  config: {}
  service:
    # Switches are outside the cluster: LoadBalancer or NodePort.
    type: LoadBalancer
    port: 6343
    # With NodePort. 0 lets Kubernetes choose.
    nodePort: 0
    annotations: {}
    loadBalancerSourceRanges: []
  extraVolumes: []
  extraVolumeMounts: []
  nodeSelector:
    kubernetes.io/os: linux
  affinity: {}
  tolerations: []
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 512Mi}

# These two need the Prometheus Operator's CRDs.
podMonitor:
  enabled: false
  # What your Prometheus selects by, often {release: kube-prometheus-stack}.
  labels: {}
  # The recording rules need 30s or less.
  interval: 15s
  # Merged over each daemon's endpoint, as for tlsConfig. `relabelings` run after the chart's own.
  endpoint: {}

# The recording rules, objectives and alerts of config/prometheus.
prometheusRule:
  enabled: false
  # As for podMonitor.
  labels: {}

# The dashboards of config/grafana, as ConfigMaps for the sidecar of Grafana's chart.
dashboards:
  enabled: false
  # Where the sidecar looks, if not in this release's namespace.
  namespace: ""
  # What it selects by.
  labels: {grafana_dashboard: "1"}
  # As for its folderAnnotation: {grafana_folder: Fabric}.
  annotations: {}
