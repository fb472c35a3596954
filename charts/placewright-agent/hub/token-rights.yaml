# On the hub: what --renew-token adds. The agent may ask for tokens of its own identity, and of no other.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: placewright-agent-token
  namespace: "CLUSTER"
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    resourceNames: [placewright-agent]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: placewright-agent-token
  namespace: "CLUSTER"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: placewright-agent-token
subjects:
  - kind: ServiceAccount
    name: placewright-agent
    namespace: "CLUSTER"
