{{- if .Values.prometheusRule.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- $metadata := include "fabricscope.metadata" (list . "rules") | fromYaml }}
  {{- merge $metadata (pick .Values.prometheusRule "labels") | toYaml | nindent 2 }}
spec:
  groups:
    {{- /* Copies of those in config/prometheus, since a chart cannot read outside its folder. */}}
    {{- range $path, $_ := .Files.Glob "rules/*.yml" }}
    {{- ($.Files.Get $path | fromYaml).groups | toYaml | nindent 4 }}
    {{- end }}
{{- end }}
