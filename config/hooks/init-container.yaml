# A job that does not start on a node with a critical fault of its own. Copy the init container.
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  restartPolicy: Never
  initContainers:
    # It asks the node's daemon, so it needs no privilege and cannot hang in a driver.
    - name: fabric-check
      # The DaemonSet's, which every node has already.
      image: localhost/fabricscope:0.1.0
      imagePullPolicy: IfNotPresent
      args:
        - check
        - --daemon-verdict
        - --brief
        - --fail-on=node-critical
        - --url=http://$(HOST_IP):19400
      env:
        - name: HOST_IP
          valueFrom:
            fieldRef: {fieldPath: status.hostIP}
      terminationMessagePolicy: FallbackToLogsOnError
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {memory: 128Mi}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
  containers:
    - name: train
      image: example.com/train
