{{- if .Values.dashboards.enabled -}}
{{- $values := .Values.dashboards -}}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $component := base $path | trimSuffix ".json" | print "dashboard-" }}
  {{- $metadata := include "fabricscope.metadata" (list $ $component) | fromYaml }}
  {{- with $values.namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
  {{- with $values.annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
  {{- merge $metadata (pick $values "labels") | toYaml | nindent 2 }}
data:
  {{- /* The sidecar puts all its files in one folder. */}}
  fabricscope-{{ base $path }}: {{ $.Files.Get $path | quote }}
{{- end }}
{{- end }}
