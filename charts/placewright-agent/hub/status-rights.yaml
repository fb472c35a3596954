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
