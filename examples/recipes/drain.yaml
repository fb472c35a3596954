# Drain a cluster with taints alone, at once and with no overlap; `placewright drain` is gentler.
# Each command replaces the cluster's whole list of taints.
# First keep new placements off prod-us-1. Nothing moves:
#   kubectl patch managedcluster prod-us-1 --type merge -p '{"spec":{"taints":[{"key":"maintenance","effect":"NoSelectIfNew"}]}}'
# Then drain it. search moves to prod-us-2, while log-shipper tolerates the taint and stays:
#   kubectl patch managedcluster prod-us-1 --type merge -p '{"spec":{"taints":[{"key":"maintenance","effect":"NoSelect"}]}}'
# Afterwards, search moves back to the cluster with more CPUs:
#   kubectl patch managedcluster prod-us-1 --type merge -p '{"spec":{"taints":null}}'
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: search
  namespace: shop
spec:
  clusterSets: [production]
  numberOfClusters: 1
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels: {region: us-east}
  prioritizerPolicy:
    configurations:
      - scoreCoordinate: {type: BuiltIn, builtIn: ResourceAllocatableCPU}
        weight: 2
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: log-shipper
  namespace: shop
spec:
  clusterSets: [production]
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels: {region: us-east}
  tolerations:
    - {key: maintenance, operator: Exists}
