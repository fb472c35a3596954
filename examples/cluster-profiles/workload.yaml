# A set of the imported clusters, and a placement that takes one production cluster in the EU from it.
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata:
  name: imported
spec:
  clusterSelector:
    selectorType: LabelSelector
    labelSelector:
      matchLabels: {placewright/imported-from: fleet}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: imported
  namespace: shop
spec: {clusterSet: imported}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: checkout
  namespace: shop
spec:
  numberOfClusters: 1
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels: {env: prod}
        claimSelector:
          matchExpressions:
            - {key: region, operator: In, values: [eu]}
