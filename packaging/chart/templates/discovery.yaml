{{- if .Values.discovery.enabled -}}
{{- $name := include "fabricscope.name" . -}}
{{- $self := list . "discovery" -}}
{{- $discovery := .Values.discovery -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "fabricscope.metadata" $self | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "fabricscope.metadata" $self | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ $name }}-map], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "fabricscope.metadata" $self | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-discovery}
subjects:
  - {kind: ServiceAccount, namespace: {{ quote .Release.Namespace }}, name: {{ $name }}-discovery}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "fabricscope.metadata" $self | nindent 2 }}
spec:
  schedule: {{ quote $discovery.schedule }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 300
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      # A failure leaves the last map in place, and the next run is the retry.
      backoffLimit: 0
      activeDeadlineSeconds: 600
      template:
        metadata:
          {{- include "fabricscope.podMetadata" (list . "discovery" $discovery dict) | nindent 10 }}
        spec:
          {{- include "fabricscope.pod" (list . $discovery) | nindent 10 }}
          serviceAccountName: {{ $name }}-discovery
          restartPolicy: Never
          containers:
            - name: discover
              {{- include "fabricscope.image" . | nindent 14 }}
              args:
                - topology
                - discover
                - {{ required "discovery.prometheus: give the URL of your Prometheus" $discovery.prometheus | print "--prometheus=" | quote }}
                - --config-map={{ .Release.Namespace }}/{{ $name }}-map
                {{- range $discovery.extraArgs }}
                - {{ quote . }}
                {{- end }}
              resources:
                {{- toYaml $discovery.resources | nindent 16 }}
              securityContext:
                {{- include "fabricscope.unprivileged" . | nindent 16 }}
              volumeMounts:
                {{- include "fabricscope.tokenMount" . | nindent 16 }}
                {{- with $discovery.extraVolumeMounts }}
                {{- toYaml . | nindent 16 }}
                {{- end }}
          volumes:
            {{- include "fabricscope.tokenVolume" . | nindent 12 }}
            {{- with $discovery.extraVolumes }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
{{- end }}
