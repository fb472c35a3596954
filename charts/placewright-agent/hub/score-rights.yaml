# On the hub: an identity for the agent of the cluster CLUSTER, which may write that cluster's resource scores.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: placewright-agent
  namespace: "CLUSTER"
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: placewright-agent
  namespace: "CLUSTER"
rules:
  # The agent creates the object by server-side apply, which takes both verbs and, unlike a POST, has a name to check.
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [addonplacementscores]
    resourceNames: [resource-usage-score]
    verbs: [create, patch]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [addonplacementscores/status]
    resourceNames: [resource-usage-score]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: placewright-agent
  namespace: "CLUSTER"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: placewright-agent
subjects:
  - kind: ServiceAccount
    name: placewright-agent
    namespace: "CLUSTER"
