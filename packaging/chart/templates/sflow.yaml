{{- if .Values.sflow.enabled -}}
{{- $self := list . "sflow" -}}
{{- $sflow := .Values.sflow -}}
{{- $config := $sflow.config | default dict -}}
{{- range list "listen" "collectors" "node_name" -}}
  {{- if hasKey $config . }}{{ printf "sflow.config.%s: the chart sets it" . | fail }}{{ end -}}
{{- end -}}
{{- if ($config.sflow).listen -}}
  {{- fail "sflow.config.sflow.listen: the chart sets it; the switches' port is sflow.service.port" -}}
{{- end -}}
{{- if not (($config.sflow).allow | or (eq $sflow.service.type "ClusterIP")) -}}
  {{- fail "sflow.config.sflow.allow: name the switches' subnets, since the Service is open beyond the cluster" -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fabricscope.metadata" $self | nindent 2 }}
data:
  fabricscope.yaml: |
    {{- toYaml $config | nindent 4 }}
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
      {{- $annotations := include "fabricscope.configDigest" $config | fromYaml }}
      {{- include "fabricscope.podMetadata" (list . "sflow" $sflow $annotations) | nindent 6 }}
    spec:
      {{- include "fabricscope.pod" (list . $sflow) | nindent 6 }}
      containers:
        - name: fabricscope
          {{- include "fabricscope.image" . | nindent 10 }}
          args: [run, --collectors=sflow, "--sflow-listen=:6343", --node-name=sflow]
          ports:
            - {name: metrics, containerPort: 19400}
            - {name: sflow, containerPort: 6343, protocol: UDP}
          {{- include "fabricscope.probes" $config | trim | nindent 10 }}
          resources:
            {{- toYaml $sflow.resources | nindent 12 }}
          securityContext:
            {{- include "fabricscope.unprivileged" . | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/fabricscope, readOnly: true}
            {{- with $sflow.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "fabricscope.name" . }}-sflow}
        {{- with $sflow.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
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
