# On the hub: what --report-status adds. It covers only the status, so the agent can't move its cluster to another
# set or remove a taint.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "placewright-agent-status:CLUSTER"
rules:
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters/status]
    resourceNames: ["CLUSTER"]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "placewright-agent-status:CLUSTER"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "placewright-agent-status:CLUSTER"
subjects:
  - kind: ServiceAccount
    name: placewright-agent
    namespace: "CLUSTER"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: placewright-agent-lease
  namespace: "CLUSTER"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [managed-cluster-lease]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: placewright-agent-lease
  namespace: "CLUSTER"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: placewright-agent-lease
subjects:
  - kind: ServiceAccount
    name: placewright-agent
    namespace: "CLUSTER"
