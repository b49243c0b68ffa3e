{{- if .Values.podMonitor.enabled -}}
{{- $monitor := .Values.podMonitor -}}
{{- range $component := .Values.sflow.enabled | ternary (list "node" "sflow") (list "node") }}
{{- $self := list $ $component }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- merge (include "fabricscope.metadata" $self | fromYaml) (dict "labels" $monitor.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "fabricscope.selector" $self | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ $monitor.interval }}
      # `namespace`, `pod` and `container` name whoever uses the fabric.
      honorLabels: true
      relabelings:
        # Left on the target, they would make this Pod the owner of all that has no other.
        - {action: labeldrop, regex: namespace|pod|container}
        - {targetLabel: job, replacement: fabricscope}
      {{- if eq $component "node" }}
        - {targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name]}
      scheme: {{ include "fabricscope.scheme" $.Values.config }}
      {{- with $monitor.endpoint }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- else }}
        # Its series are the switches'. They stay the same wherever the Pod runs.
        - {targetLabel: node, replacement: sflow}
        - {targetLabel: instance, replacement: sflow}
      {{- end }}
{{- end }}
{{- end }}
