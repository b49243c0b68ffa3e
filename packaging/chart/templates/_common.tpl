{{/* Short enough for a CronJob, whose name has 52 characters at most, after its suffix. */}}
{{- define "fabricscope.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- contains "fabricscope" $name | ternary $name (print $name "-fabricscope") | trunc 42 | trimSuffix "-" -}}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "fabricscope.selector" -}}
app.kubernetes.io/name: fabricscope
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* The name and labels of an object of the whole cluster. Takes (list $ COMPONENT). */}}
{{- define "fabricscope.clusterMetadata" -}}
name: {{ include "fabricscope.name" (first .) }}{{ if ne (last .) "node" }}-{{ last . }}{{ end }}
labels:
  {{- include "fabricscope.selector" . | nindent 2 }}
{{- end -}}

{{- define "fabricscope.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "fabricscope.clusterMetadata" . }}
{{- end -}}

{{- define "fabricscope.image" -}}
{{- $image := .Values.image -}}
{{- $version := empty $image.digest | ternary (print ":" ($image.tag | default .Chart.AppVersion)) (print "@" $image.digest) -}}
image: {{ print $image.repository $version | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{/* Takes (list $ COMPONENT VALUES ANNOTATIONS), for the podLabels and podAnnotations in VALUES. */}}
{{- define "fabricscope.podMetadata" -}}
{{- $values := index . 2 -}}
labels:
  {{- $selector := include "fabricscope.selector" (slice . 0 2) | fromYaml }}
  {{- merge $selector ($values.podLabels | default dict) | toYaml | nindent 2 }}
{{- with mergeOverwrite (last .) ($values.podAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end -}}

{{/* What every Pod has. Takes (list $ VALUES), for where VALUES places it. */}}
{{- define "fabricscope.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick (last .) "nodeSelector" "affinity" "tolerations" "priorityClassName" }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "fabricscope.unprivileged" -}}
runAsNonRoot: true
runAsUser: 65532
runAsGroup: 65532
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{- define "fabricscope.nodeName" -}}
- name: NODE_NAME
  valueFrom:
    fieldRef: {fieldPath: spec.nodeName}
{{- end -}}

{{/* The usual token, as a volume of our own, so that only the containers that need it have it. */}}
{{- define "fabricscope.tokenVolume" -}}
- name: token
  projected:
    sources:
      - serviceAccountToken: {path: token, expirationSeconds: 3600}
      - configMap:
          name: kube-root-ca.crt
          items: [{key: ca.crt, path: ca.crt}]
{{- end -}}

{{- define "fabricscope.tokenMount" -}}
- {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
{{- end -}}

{{/* These three take a daemon's settings. The first restarts its Pods when they change. */}}
{{- define "fabricscope.configDigest" -}}
fabricscope.io/config-digest: {{ toYaml . | sha256sum | trunc 16 | quote }}
{{- end -}}

{{- define "fabricscope.scheme" -}}
{{- ((. | default dict).http).tls_certificate_file | empty | ternary "http" "https" -}}
{{- end -}}

{{- define "fabricscope.probes" -}}
{{- range $probe := list
  (dict "kind" "startup" "path" "/healthz" "period" 2 "failures" 90)
  (dict "kind" "readiness" "path" "/readyz" "period" 5 "failures" 3)
  (dict "kind" "liveness" "path" "/healthz" "period" 20 "failures" 3) }}
{{ $probe.kind }}Probe:
  {{- if (($ | default dict).http).client_ca_file }}
  # The kubelet has no client certificate.
  tcpSocket: {port: metrics}
  {{- else }}
  httpGet: {path: {{ $probe.path }}, port: metrics, scheme: {{ include "fabricscope.scheme" $ | upper }}}
  {{- end }}
  periodSeconds: {{ $probe.period }}
  timeoutSeconds: 5
  failureThreshold: {{ $probe.failures }}
{{- end }}
{{- end -}}
