{{- if and .Values.label.enabled .Values.label.admissionPolicy -}}
{{- $name := include "fabricscope.name" . -}}
{{- $owned := dict
  "labels" (include "fabricscope.labelKeys" .)
  "annotations" (list "fabricscope.io/leaf-switches" "fabricscope.io/storage-leaf-switches" | toJson) -}}
# RBAC can only grant `patch` on the whole of every Node. This takes back all but the sidecar's keys
# and its condition on its own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "fabricscope.clusterMetadata" (list . "label") | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  matchConditions:
    - name: sidecar
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ $name }}"
  variables:
    - name: node
      expression: request.userInfo.?extra[?"authentication.kubernetes.io/node-name"][?0].orValue("")
    {{- range $kind, $keys := $owned }}
    # The {{ $kind }} of others that were added, changed or removed.
    - name: {{ $kind }}
      expression: >-
        (object.metadata.?{{ $kind }}.orValue({}).map(key, key) +
         oldObject.metadata.?{{ $kind }}.orValue({}).map(key, key)).filter(key,
          object.metadata.?{{ $kind }}[?key] != oldObject.metadata.?{{ $kind }}[?key] &&
          !(key in {{ $keys }}))
    {{- end }}
    # The other fields of the status that were added, changed or removed.
    - name: status
      expression: >-
        (dyn(object).?status.orValue({}).map(key, key) +
         dyn(oldObject).?status.orValue({}).map(key, key)).filter(key,
          key != "conditions" && dyn(object).?status[?key] != dyn(oldObject).?status[?key])
  validations:
    - expression: variables.node != ""
      message: the token is not bound to a Pod on a Node
      reason: Forbidden
    - expression: variables.node == object.metadata.name
      messageExpression: '"a Pod on " + variables.node + " may change no other Node"'
      reason: Forbidden
    {{- range $kind, $keys := $owned }}
    - expression: size(variables.{{ $kind }}) == 0
      messageExpression: 'string(variables.{{ $kind }}[0]) + " is not one of the sidecar''s {{ $kind }}"'
      reason: Forbidden
    {{- end }}
    - expression: size(variables.status) == 0
      messageExpression: '"the sidecar may not change status." + string(variables.status[0])'
      reason: Forbidden
    - expression: >-
        object.?status.?conditions.orValue([]).filter(each, each.type != "FabricUnhealthy") ==
        oldObject.?status.?conditions.orValue([]).filter(each, each.type != "FabricUnhealthy")
      message: the sidecar may change no condition but FabricUnhealthy
      reason: Forbidden
    # The other metadata is immutable, or the server's bookkeeping.
    {{- range list "spec" "metadata.?finalizers" "metadata.?ownerReferences" "metadata.?generateName" }}
    - expression: object.?{{ . }} == oldObject.?{{ . }}
      message: the sidecar may not change {{ replace "?" "" . }}
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "fabricscope.clusterMetadata" (list . "label") | nindent 2 }}
spec:
  policyName: {{ $name }}-label
  validationActions: [Deny]
{{- end }}
