{{- define "fabricscope.relabelings" -}}
# Left on the target, they would make this Pod the owner of all that has no other.
- {action: labeldrop, regex: namespace|pod|container}
- {targetLabel: job, replacement: fabricscope}
{{- if eq . "node" }}
- {targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name]}
{{- else }}
# Its series are the switches'. They stay the same wherever the Pod runs.
- {targetLabel: node, replacement: sflow}
- {targetLabel: instance, replacement: sflow}
{{- end }}
{{- end -}}

{{- if .Values.podMonitor.enabled -}}
{{- $monitor := .Values.podMonitor -}}
{{- $daemons := dict "node" .Values.config -}}
{{- if .Values.sflow.enabled }}{{ $_ := set $daemons "sflow" .Values.sflow.config }}{{ end -}}
{{- range $component, $config := $daemons }}
{{- $self := list $ $component }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- merge (include "fabricscope.metadata" $self | fromYaml) (pick $monitor "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "fabricscope.selector" $self | nindent 6 }}
  podMetricsEndpoints:
    {{- /* honorLabels, because `namespace`, `pod` and `container` name whoever uses the fabric. */}}
    {{- $endpoint := dict "port" "metrics" "interval" $monitor.interval "honorLabels" true
      "scheme" (include "fabricscope.scheme" $config) }}
    {{- $endpoint = mergeOverwrite $endpoint ($monitor.endpoint | default dict) }}
    {{- $ours := include "fabricscope.relabelings" $component | fromYamlArray }}
    {{- $_ := concat $ours ($endpoint.relabelings | default list) | set $endpoint "relabelings" }}
    {{- list $endpoint | toYaml | nindent 4 }}
{{- end }}
{{- end }}
