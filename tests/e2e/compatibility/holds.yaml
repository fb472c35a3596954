# Placements for the hub that a release records. Each is then edited, and the edit is not carried out at once.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: guarded, namespace: shop}
spec:
  moves: {maxRemovals: 1}
  stableGroups: true
  decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 2}}
  predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {env: prod}}}}]
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: overlapping, namespace: shop}
spec:
  numberOfClusters: 1
  # A hundred years, so that the cluster is still leaving whenever the test runs.
  moves: {overlap: 876000h}
  replicas: {total: 3}
  values: [{name: env, expression: managedCluster.metadata.labels.env}]
  predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {env: prod}}}}]
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: production, namespace: sale}
spec: {clusterSet: production}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: frozen, namespace: sale}
spec:
  numberOfClusters: 2
---
apiVersion: v1
kind: ConfigMap
metadata: {name: placewright-settings, namespace: default}
data:
  freeze: sale
  record: "true"
  tenants: 'ml: {maxPriority: 100, quota: {cpu: 100}}'
