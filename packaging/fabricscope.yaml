# Made from the chart by packaging/manifest.
apiVersion: v1
kind: Namespace
metadata:
  name: fabricscope
  labels:
    # The only level that admits the host's network.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "fabricscope"
  name: fabricscope
  labels:
    app.kubernetes.io/name: fabricscope
    app.kubernetes.io/instance: "fabricscope"
    app.kubernetes.io/component: node
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: "fabricscope"
  name: fabricscope
  labels:
    app.kubernetes.io/name: fabricscope
    app.kubernetes.io/instance: "fabricscope"
    app.kubernetes.io/component: node
data:
  fabricscope.yaml: |
    collectors:
    - checks
    - devlink
    - gpu
    - link
    - neighbors
    - optics
    - owners
    - pci
    - rdma
    devices:
      follow_into_pods: false
    owners:
      workloads: false
---
# Discovery or an import adds the key fabric.map, which an upgrade leaves alone. It is made here
# because RBAC cannot confine `create` to a name.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: "fabricscope"
  name: fabricscope-map
  labels:
    app.kubernetes.io/name: fabricscope
    app.kubernetes.io/instance: "fabricscope"
    app.kubernetes.io/component: map
  annotations:
    # The Nodes keep their labels, and the next map must inherit their names.
    helm.sh/resource-policy: keep
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fabricscope
  labels:
    app.kubernetes.io/name: fabricscope
    app.kubernetes.io/instance: "fabricscope"
    app.kubernetes.io/component: node
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fabricscope
  labels:
    app.kubernetes.io/name: fabricscope
    app.kubernetes.io/instance: "fabricscope"
    app.kubernetes.io/component: node
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fabricscope}
subjects:
  - {kind: ServiceAccount, namespace: "fabricscope", name: fabricscope}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  namespace: "fabricscope"
  name: fabricscope
  labels:
    app.kubernetes.io/name: fabricscope
    app.kubernetes.io/instance: "fabricscope"
    app.kubernetes.io/component: node
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: fabricscope
      app.kubernetes.io/instance: "fabricscope"
      app.kubernetes.io/component: node
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/component: node
        app.kubernetes.io/instance: fabricscope
        app.kubernetes.io/name: fabricscope
      annotations:
        fabricscope.io/config-digest: a5660915d4fd4a12
        kubectl.kubernetes.io/default-container: fabricscope
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
      serviceAccountName: fabricscope
      hostNetwork: true
      hostPID: true
      # A thread stuck in a driver cannot be killed. The port is already free, so do not wait for it.
      terminationGracePeriodSeconds: 5
      containers:
        - name: fabricscope
          image: "localhost/fabricscope:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          args:
            - run
            - --listen=:19400
            - --node-name=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - {name: metrics, containerPort: 19400}
          startupProbe:
            httpGet: {path: /healthz, port: metrics, scheme: HTTP}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: metrics, scheme: HTTP}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics, scheme: HTTP}
            periodSeconds: 20
            timeoutSeconds: 5
            failureThreshold: 3
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 20m
              memory: 64Mi
          # User 0, since a container's other users cannot use the capabilities that are added.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              add:
              - NET_ADMIN
              - NET_RAW
              drop:
              - ALL
            readOnlyRootFilesystem: true
            runAsGroup: 0
            runAsNonRoot: false
            runAsUser: 0
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - {name: config, mountPath: /etc/fabricscope, readOnly: true}
            - {name: state, mountPath: /var/lib/fabricscope, readOnly: false}
            - {name: etc-passwd-74ac, mountPath: "/etc/passwd", readOnly: true}
            - {name: var-log-containers-dac0, mountPath: "/var/log/containers", readOnly: true}
            - {name: var-log-pods-f78f, mountPath: "/var/log/pods", readOnly: true}
        - name: label
          image: "localhost/fabricscope:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          args:
            - label
            - --url=http://127.0.0.1:19400
            - --node-name=$(NODE_NAME)
            - --map=/var/lib/fabricscope/fabric.map
            - --preset=fabricscope
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          resources:
            limits:
              memory: 32Mi
            requests:
              cpu: 5m
              memory: 16Mi
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: map, mountPath: /var/lib/fabricscope, readOnly: true}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - name: config
          configMap: {name: fabricscope}
        - name: state
          hostPath: {path: "/var/lib/fabricscope", type: DirectoryOrCreate}
        - name: map
          configMap: {name: fabricscope-map, optional: true}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap:
                  name: kube-root-ca.crt
                  items: [{key: ca.crt, path: ca.crt}]
        - name: etc-passwd-74ac
          hostPath: {path: "/etc/passwd"}
        - name: var-log-containers-dac0
          hostPath: {path: "/var/log/containers"}
        - name: var-log-pods-f78f
          hostPath: {path: "/var/log/pods"}
---
# RBAC can only grant `patch` on the whole of every Node. This takes back all but the sidecar's keys
# and its condition on its own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fabricscope-label
  labels:
    app.kubernetes.io/name: fabricscope
    app.kubernetes.io/instance: "fabricscope"
    app.kubernetes.io/component: label
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  matchConditions:
    - name: sidecar
      expression: request.userInfo.username == "system:serviceaccount:fabricscope:fabricscope"
  variables:
    - name: node
      expression: request.userInfo.?extra[?"authentication.kubernetes.io/node-name"][?0].orValue("")
    # The annotations of others that were added, changed or removed.
    - name: annotations
      expression: >-
        (object.metadata.?annotations.orValue({}).map(key, key) +
         oldObject.metadata.?annotations.orValue({}).map(key, key)).filter(key,
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key] &&
          !(key in ["fabricscope.io/leaf-switches","fabricscope.io/storage-leaf-switches"]))
    # The labels of others that were added, changed or removed.
    - name: labels
      expression: >-
        (object.metadata.?labels.orValue({}).map(key, key) +
         oldObject.metadata.?labels.orValue({}).map(key, key)).filter(key,
          object.metadata.?labels[?key] != oldObject.metadata.?labels[?key] &&
          !(key in ["fabricscope.io/core","fabricscope.io/leaf","fabricscope.io/nvlink-domain","fabricscope.io/spine","fabricscope.io/storage-leaf"]))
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
    - expression: size(variables.annotations) == 0
      messageExpression: 'string(variables.annotations[0]) + " is not one of the sidecar''s annotations"'
      reason: Forbidden
    - expression: size(variables.labels) == 0
      messageExpression: 'string(variables.labels[0]) + " is not one of the sidecar''s labels"'
      reason: Forbidden
    - expression: size(variables.status) == 0
      messageExpression: '"the sidecar may not change status." + string(variables.status[0])'
      reason: Forbidden
    - expression: >-
        object.?status.?conditions.orValue([]).filter(each, each.type != "FabricUnhealthy") ==
        oldObject.?status.?conditions.orValue([]).filter(each, each.type != "FabricUnhealthy")
      message: the sidecar may change no condition but FabricUnhealthy
      reason: Forbidden
    # The other metadata is immutable, or the server's bookkeeping.
    - expression: object.?spec == oldObject.?spec
      message: the sidecar may not change spec
      reason: Forbidden
    - expression: object.?metadata.?finalizers == oldObject.?metadata.?finalizers
      message: the sidecar may not change metadata.finalizers
      reason: Forbidden
    - expression: object.?metadata.?ownerReferences == oldObject.?metadata.?ownerReferences
      message: the sidecar may not change metadata.ownerReferences
      reason: Forbidden
    - expression: object.?metadata.?generateName == oldObject.?metadata.?generateName
      message: the sidecar may not change metadata.generateName
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fabricscope-label
  labels:
    app.kubernetes.io/name: fabricscope
    app.kubernetes.io/instance: "fabricscope"
    app.kubernetes.io/component: label
spec:
  policyName: fabricscope-label
  validationActions: [Deny]
