{{- $name := include "fabricscope.name" . -}}
{{- $node := list . "node" -}}
{{- $needs := include "fabricscope.needs" . | fromYaml -}}
{{- $config := .Values.config | default dict -}}
{{- $workloads := ($config.owners).workloads -}}
{{- $label := .Values.label -}}
{{- range $key, $instead := dict
  "listen" "port" "collectors" "collectors" "programs" "hostPrograms" "node_name" "the Node's name"
  "state_dir" "stateDir" -}}
  {{- if hasKey $config $key }}{{ printf "config.%s: the chart sets it from %s" $key $instead | fail }}{{ end -}}
{{- end -}}
{{- /* In the file rather than flags, so that `status` in the container sees the same. */ -}}
{{- $config = merge (dict "collectors" (include "fabricscope.collectors" . | splitList ",")) $config -}}
{{- if .Values.hostPrograms.enabled }}{{ $_ := set $config "programs" (dict "root" "/host") }}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fabricscope.metadata" $node | nindent 2 }}
data:
  fabricscope.yaml: |
    {{- toYaml $config | nindent 4 }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "fabricscope.metadata" $node | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "fabricscope.selector" $node | nindent 6 }}
  updateStrategy:
    {{- toYaml .Values.updateStrategy | nindent 4 }}
  template:
    metadata:
      {{- $annotations := include "fabricscope.configDigest" $config | fromYaml }}
      {{- $_ := set $annotations "kubectl.kubernetes.io/default-container" "fabricscope" }}
      {{- include "fabricscope.podMetadata" (list . "node" .Values $annotations) | nindent 6 }}
    spec:
      {{- include "fabricscope.pod" (list . .Values) | nindent 6 }}
      serviceAccountName: {{ $name }}
      hostNetwork: true
      hostPID: {{ $needs.hostPID | default false }}
      # A thread stuck in a driver cannot be killed. The port is already free, so do not wait for it.
      terminationGracePeriodSeconds: 5
      containers:
        - name: fabricscope
          {{- include "fabricscope.image" . | nindent 10 }}
          args:
            - run
            - --listen=:{{ .Values.port }}
            - --node-name=$(NODE_NAME)
          env:
            {{- include "fabricscope.nodeName" . | nindent 12 }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          {{- include "fabricscope.probes" $config | trim | nindent 10 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          # User 0, since a container's other users cannot use the capabilities that are added.
          securityContext:
            {{- $context := include "fabricscope.unprivileged" . | fromYaml }}
            {{- $_ = set $context "runAsNonRoot" false }}
            {{- $_ = set $context "runAsUser" 0 }}
            {{- $_ = set $context "runAsGroup" 0 }}
            {{- $_ = set $context.capabilities "add" $needs.capabilities }}
            {{- if (.Values.securityContext).privileged }}
            {{- /* The API server refuses the two together. */}}
            {{- $_ = unset $context "allowPrivilegeEscalation" }}
            {{- end }}
            {{- if $needs.unconfined }}
            {{- $_ = set $context "appArmorProfile" (dict "type" "Unconfined") }}
            {{- end }}
            {{- mergeOverwrite $context (.Values.securityContext | default dict) | toYaml | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/fabricscope, readOnly: true}
            {{- if .Values.stateDir }}
            - {name: state, mountPath: /var/lib/fabricscope, readOnly: false}
            {{- end }}
            {{- if $workloads }}
            {{- include "fabricscope.tokenMount" . | nindent 12 }}
            {{- end }}
            {{- range $at, $mount := $needs.mounts }}
            - {name: {{ include "fabricscope.volumeName" $at }}, mountPath: {{ quote $at }}, readOnly: {{ not $mount.writable }}}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- if $label.enabled }}
        - name: label
          {{- include "fabricscope.image" . | nindent 10 }}
          args:
            - label
            - --url={{ include "fabricscope.scheme" $config }}://127.0.0.1:{{ .Values.port }}
            - --node-name=$(NODE_NAME)
            - --map=/var/lib/fabricscope/fabric.map
            - --preset={{ $label.preset }}
            {{- range $level, $key := $label.keys }}
            - --key={{ $level }}={{ $key }}
            {{- end }}
            {{- if $label.condition }}
            - --condition
            {{- end }}
            {{- if $label.dryRun }}
            - --dry-run
            {{- end }}
            {{- range $label.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- include "fabricscope.nodeName" . | nindent 12 }}
          resources:
            {{- toYaml $label.resources | nindent 12 }}
          securityContext:
            {{- include "fabricscope.unprivileged" . | nindent 12 }}
          volumeMounts:
            - {name: map, mountPath: /var/lib/fabricscope, readOnly: true}
            {{- include "fabricscope.tokenMount" . | nindent 12 }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- with .Values.stateDir }}
        - name: state
          hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}
        {{- end }}
        {{- if $label.enabled }}
        - name: map
          configMap: {name: {{ $name }}-map, optional: true}
        {{- end }}
        {{- if or $label.enabled $workloads }}
        {{- include "fabricscope.tokenVolume" . | nindent 8 }}
        {{- end }}
        {{- range $at, $mount := $needs.mounts }}
        - name: {{ include "fabricscope.volumeName" $at }}
          hostPath: {path: {{ quote $mount.path }}}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
