# The agent's objects, for both the chart and `placewright join`. Each replaces the words in capitals, and adds the
# image, the arguments, and what values.yaml has for the pod. The Deployment comes first, and no kind comes twice.
apiVersion: apps/v1
kind: Deployment
metadata: {name: "AGENT", namespace: "NAMESPACE"}
spec:
  # Scores outlive a restart, so one replica is enough. In an upgrade the old pod stays until the new one has written.
  replicas: 1
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: "CHART", app.kubernetes.io/instance: "RELEASE"}
  template:
    metadata:
      labels: {app.kubernetes.io/name: "CHART", app.kubernetes.io/instance: "RELEASE"}
    spec:
      serviceAccountName: "AGENT"
      automountServiceAccountToken: true
      containers:
        - name: agent
          command: [/placewright]
          ports:
            - {name: probes, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: hub, mountPath: /etc/placewright/hub, readOnly: true}
      volumes:
        - name: hub
          secret: {secretName: "SECRET"}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: "AGENT", namespace: "NAMESPACE"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "NAMESPACE:AGENT"}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
  # For --report-status. Without that, the chart drops the last rule.
  - {nonResourceURLs: [/livez, /version], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "NAMESPACE:AGENT"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "NAMESPACE:AGENT"}
subjects:
  - {kind: ServiceAccount, name: "AGENT", namespace: "NAMESPACE"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "AGENT", namespace: "NAMESPACE"}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: ["SECRET"], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "AGENT", namespace: "NAMESPACE"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "AGENT"}
subjects:
  - {kind: ServiceAccount, name: "AGENT", namespace: "NAMESPACE"}
