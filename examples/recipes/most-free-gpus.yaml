# The clusters with the most free GPUs.
# Takes the best two, prod-eu-1 and prod-us-1, best first. Steady is worth 100 and each point of the score 5, so another
# cluster needs a lead of 20 points to replace one. A cluster whose score is missing or has expired is not picked,
# and one that was is replaced after three minutes.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: inference
  namespace: ml
spec:
  clusterSets: [production]
  numberOfClusters: 2
  predicates:
    - requiredClusterSelector:
        celSelector:
          celExpressions:
            - '"nvidia.com/gpu" in managedCluster.status.allocatable'
  requireScores: true
  prioritizerPolicy:
    mode: Exact
    configurations:
      - scoreCoordinate:
          type: AddOn
          addOn: {resourceName: resource-usage-score, scoreName: gpuClusterAvailable}
        weight: 5
      - scoreCoordinate: {type: BuiltIn, builtIn: Steady}
  sortBy: Score
