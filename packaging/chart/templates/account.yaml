{{- $name := include "fabricscope.name" . -}}
{{- $node := list . "node" -}}
{{- $workloads := ((.Values.config).owners).workloads -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "fabricscope.metadata" $node | nindent 2 }}
automountServiceAccountToken: false
{{- if or .Values.label.enabled $workloads }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "fabricscope.clusterMetadata" $node | nindent 2 }}
rules:
  {{- if .Values.label.enabled }}
  - {apiGroups: [""], resources: [nodes], verbs: [get{{ if not .Values.label.dryRun }}, patch{{ end }}]}
  {{- if and .Values.label.condition (not .Values.label.dryRun) }}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  {{- end }}
  {{- end }}
  {{- if $workloads }}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "fabricscope.clusterMetadata" $node | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote .Release.Namespace }}, name: {{ $name }}}
{{- end }}
