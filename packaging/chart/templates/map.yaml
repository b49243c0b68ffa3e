{{- if or .Values.label.enabled .Values.discovery.enabled -}}
# Discovery or an import adds the key fabric.map, which an upgrade leaves alone. It is made here
# because RBAC cannot confine `create` to a name.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fabricscope.metadata" (list . "map") | nindent 2 }}
  annotations:
    # The Nodes keep their labels, and the next map must inherit their names.
    helm.sh/resource-policy: keep
{{- end }}
