{{/*
What each feature takes from the host. Nothing else in the chart grants the daemon anything.

  hostPID     it looks at the host's processes
  unconfined  the runtime's AppArmor profile forbids ptrace outside the container, mounts, and
              writes to /sys
  read        host paths, mounted read-only at the same place
  programs    host paths for helper programs, mounted below their root, and whether writable
*/}}
{{- define "fabricscope.features" -}}
optics: {capabilities: [NET_ADMIN]}
neighbors: {capabilities: [NET_RAW]}
drops: {capabilities: [NET_ADMIN, SYS_ADMIN]}
probe: {capabilities: [IPC_LOCK]}
owners: {hostPID: true, read: [/var/log/pods, /var/log/containers, /etc/passwd]}
flows:
  capabilities: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE]
  hostPID: true
  unconfined: true
  read: [/var/log/pods, /var/log/containers, /etc/passwd]
follow_into_pods:
  capabilities: [SYS_ADMIN, SYS_PTRACE]
  hostPID: true
  unconfined: true
  read: [/var/log/pods, /var/log/containers]
gpu_access:
  capabilities: [SYSLOG]
  hostPID: true
  read: [/var/log/pods, /var/log/containers, /etc/passwd]
  programs: {/dev: false, /proc: false, /sys/bus: false, /sys/devices: false, /sys/module: false}
mlxlink:
  capabilities: [SYS_ADMIN]
  unconfined: true
  programs: {/sys/bus: false, /sys/class: false, /sys/devices: true, /tmp: true}
lldpd:
  # Debian gives lldpcli and the socket to other users.
  capabilities: [DAC_OVERRIDE]
  programs: { {{- include "fabricscope.lldpdFolder" . | quote }}: false}
host_programs:
  capabilities: [SYS_CHROOT]
  programs:
    {{- range .Values.hostPrograms.paths }}
    {{ clean . | quote }}: false
    {{- end }}
{{- end -}}

{{/* The folder, because lldpd makes its socket anew at each start. */}}
{{- define "fabricscope.lldpdFolder" -}}
{{- ((.Values.config).neighbors).lldpd_socket | default "/run/lldpd.socket" | dir -}}
{{- end -}}

{{- define "fabricscope.collectors" -}}
{{- $names := list -}}
{{- range $name, $on := .Values.collectors }}{{ if $on }}{{ $names = append $names $name }}{{ end }}{{ end -}}
{{- join "," $names | required "collectors: all are off" -}}
{{- end -}}

{{/* The sum over the features that are on, with `mounts` in place of `read` and `programs`. */}}
{{- define "fabricscope.needs" -}}
{{- $on := include "fabricscope.collectors" . | splitList "," -}}
{{- if ((.Values.config).devices).follow_into_pods }}{{ $on = append $on "follow_into_pods" }}{{ end -}}
{{- if and (has "neighbors" $on) (eq (((.Values.config).neighbors).source | default "") "lldpd") -}}
  {{- $on = append $on "lldpd" -}}
  {{- if has (include "fabricscope.lldpdFolder" .) (list "." "/" "/run" "/var/run") -}}
    {{- fail "config.neighbors.lldpd_socket: give it a folder of its own, as with `lldpd -u /run/lldpd/lldpd.socket`; /run also has the container runtime's socket" -}}
  {{- end -}}
{{- end -}}
{{- if or ((.Values.config).probe).peers ((.Values.config).probe).allow -}}
  {{- $on = append $on "probe" -}}
  {{- /* A mount would not do: the container's cgroup must allow the device too. */ -}}
  {{- $resources := (.Values.resources).limits | default dict | keys | join " " -}}
  {{- if not (or (contains "/" $resources) (.Values.securityContext).privileged) -}}
    {{- fail "config.probe: only a device plug-in can hand /dev/infiniband/uverbs* to a container; ask for its resource in resources.limits, such as rdma/hca_shared_devices_a: 1" -}}
  {{- end -}}
{{- end -}}
{{- if and .Values.gpuAccess (has "gpu" $on) -}}
  {{- $on = append $on "gpu_access" -}}
  {{- /* A device plug-in would count the GPUs as taken, and none hands out /dev/kmsg. */ -}}
  {{- if not (.Values.securityContext).privileged -}}
    {{- fail "gpuAccess: only a privileged container may open /dev/kmsg and GPUs that are not its own; set securityContext.privileged" -}}
  {{- end -}}
  {{- if not .Values.hostPrograms.enabled -}}
    {{- fail "gpuAccess: nvidia-smi is the host's program; set hostPrograms.enabled" -}}
  {{- end -}}
{{- end -}}
{{- if .Values.hostPrograms.enabled -}}
  {{- $on = append $on "host_programs" -}}
{{- else if or (has "mlxlink" $on) (has "lldpd" $on) -}}
  {{- fail "mlxlink and lldpd's lldpcli are the host's programs; set hostPrograms.enabled" -}}
{{- end -}}

{{- $capabilities := .Values.extraCapabilities | default list -}}
{{- $mounts := dict -}}
{{- $needs := dict "mounts" $mounts -}}
{{- range $name, $feature := include "fabricscope.features" . | fromYaml -}}
  {{- if has $name $on -}}
    {{- $capabilities = concat $capabilities ($feature.capabilities | default list) -}}
    {{- $needs = merge $needs (pick $feature "hostPID" "unconfined") -}}
    {{- range $feature.read }}{{ $_ := set $mounts . (dict "path" . "writable" false) }}{{ end -}}
    {{- range $path, $writable := $feature.programs -}}
      {{- $_ := set $mounts (print "/host" $path) (dict "path" $path "writable" $writable) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- set $needs "capabilities" ($capabilities | uniq | sortAlpha) | toYaml -}}
{{- end -}}

{{/* Takes a mount's path. Different paths can have the same letters, hence the digest. */}}
{{- define "fabricscope.volumeName" -}}
{{- regexReplaceAll "[^a-z0-9]+" (lower .) "-" | trunc 56 | trimAll "-" }}-{{ sha256sum . | trunc 4 -}}
{{- end -}}

{{/* The sidecar's label keys by level. The presets are those of src/topology/label/keys.cpp. */}}
{{- define "fabricscope.labelKeys" -}}
{{- $presets := dict
  "fabricscope" (dict
    "leaf" "fabricscope.io/leaf"
    "spine" "fabricscope.io/spine"
    "core" "fabricscope.io/core"
    "storage-leaf" "fabricscope.io/storage-leaf"
    "nvlink-domain" "fabricscope.io/nvlink-domain")
  "unifabric" (dict
    "leaf" "scale-out.unifabric.io/tier-1"
    "spine" "scale-out.unifabric.io/tier-2"
    "core" "scale-out.unifabric.io/tier-3"
    "storage-leaf" "storage.unifabric.io/tier-1")
  "topograph" (dict
    "leaf" "fabric.topograph.run/tier-0"
    "spine" "fabric.topograph.run/tier-1"
    "core" "fabric.topograph.run/tier-2") -}}
{{- $keys := get $presets .Values.label.preset -}}
{{- range $level, $key := .Values.label.keys }}{{ $_ := set $keys $level $key }}{{ end -}}
{{- values $keys | compact | sortAlpha | toJson -}}
{{- end -}}
