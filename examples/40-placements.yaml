# The three production clusters with the most free GPUs, best first.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: gpu-training
  namespace: ml
spec:
  numberOfClusters: 3
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels: {env: prod}
  prioritizerPolicy:
    mode: Exact
    configurations:
      - scoreCoordinate:
          type: AddOn
          addOn: {resourceName: resource-usage-score, scoreName: gpuClusterAvailable}
  sortBy: Score
  # Scores may change the decision once in ten seconds. A lost cluster is replaced without waiting.
  scoreRateLimit: 10s
  maxUpdatesPerMinute: 6
---
# Every cluster, in groups for a rollout: staging first, then production three at a time.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: storefront
  namespace: shop
spec:
  decisionStrategy:
    groupStrategy:
      clustersPerDecisionGroup: 3
      decisionGroups:
        - groupName: canary
          groupClusterSelector:
            labelSelector:
              matchLabels: {env: staging}
---
# The European production cluster with the most memory.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: orders-db
  namespace: shop
spec:
  numberOfClusters: 1
  clusterSets: [production]
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels: {region: eu-west}
  prioritizerPolicy:
    configurations:
      - scoreCoordinate: {type: BuiltIn, builtIn: ResourceAllocatableMemory}
  # It stays put while its cluster is out of reach for less than five minutes.
  tolerations:
    - key: cluster.open-cluster-management.io/unreachable
      operator: Exists
      tolerationSeconds: 300
