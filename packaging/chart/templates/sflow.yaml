{{- if .Values.sflow.enabled -}}
{{- $self := list . "sflow" -}}
{{- $sflow := .Values.sflow -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fabricscope.metadata" $self | nindent 2 }}
data:
  fabricscope.yaml: |
    {{- toYaml $sflow.config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "fabricscope.metadata" $self | nindent 2 }}
spec:
  # Two would each hear a part of a switch's datagrams, and count the rest as lost.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "fabricscope.selector" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "fabricscope.selector" $self | nindent 8 }}
      annotations:
        fabricscope.io/config-digest: {{ toYaml $sflow.config | sha256sum | trunc 16 | quote }}
    spec:
      {{- include "fabricscope.pod" (list . $sflow) | nindent 6 }}
      containers:
        - name: fabricscope
          {{- include "fabricscope.image" . | nindent 10 }}
          args: [run, --collectors=sflow, "--sflow-listen=:6343", --node-name=sflow]
          ports:
            - {name: metrics, containerPort: 19400}
            - {name: sflow, containerPort: 6343, protocol: UDP}
          {{- include "fabricscope.probes" $sflow.config | trim | nindent 10 }}
          resources:
            {{- toYaml $sflow.resources | nindent 12 }}
          securityContext:
            {{- include "fabricscope.unprivileged" . | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/fabricscope, readOnly: true}
      volumes:
        - name: config
          configMap: {name: {{ include "fabricscope.name" . }}-sflow}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "fabricscope.metadata" $self | nindent 2 }}
  {{- with $sflow.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $sflow.service.type }}
  {{- if ne $sflow.service.type "ClusterIP" }}
  # Otherwise a node puts its own address in place of the switch's, which the allow-list checks.
  externalTrafficPolicy: Local
  {{- end }}
  {{- with $sflow.service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges: {{ toJson . }}
  {{- end }}
  selector:
    {{- include "fabricscope.selector" $self | nindent 4 }}
  ports:
    - name: sflow
      protocol: UDP
      port: {{ $sflow.service.port }}
      targetPort: sflow
      {{- with $sflow.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- end }}
