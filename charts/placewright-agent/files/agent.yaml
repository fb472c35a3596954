# What the chart placewright-agent renders for the values that `join` prints, less Helm's labels, the image and the
# arguments. A test keeps the two the same.
apiVersion: apps/v1
kind: Deployment
metadata: {name: placewright-agent, namespace: placewright}
spec:
  replicas: 1
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: placewright-agent, app.kubernetes.io/instance: placewright-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: placewright-agent, app.kubernetes.io/instance: placewright-agent}
    spec:
      serviceAccountName: placewright-agent
      automountServiceAccountToken: true
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          imagePullPolicy: IfNotPresent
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
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: hub, mountPath: /etc/placewright/hub, readOnly: true}
      volumes:
        - name: hub
          secret: {secretName: placewright-hub}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: placewright-agent, namespace: placewright}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "placewright:placewright-agent"}
rules:
  - {apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]}
  - {nonResourceURLs: [/version], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "placewright:placewright-agent"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "placewright:placewright-agent"}
subjects:
  - {kind: ServiceAccount, name: placewright-agent, namespace: placewright}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: placewright-agent, namespace: placewright}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [placewright-hub], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: placewright-agent, namespace: placewright}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: placewright-agent}
subjects:
  - {kind: ServiceAccount, name: placewright-agent, namespace: placewright}
