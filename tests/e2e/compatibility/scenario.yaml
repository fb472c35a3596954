# Placements for the hub that a release records, beside those in examples/.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: rebalanced
  namespace: shop
  annotations:
    placewright/rebalance: once
spec:
  numberOfClusters: 1
  sticky: true
  prioritizerPolicy:
    mode: Exact
    configurations:
      - scoreCoordinate: {type: BuiltIn, builtIn: ResourceAllocatableMemory}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: granted, namespace: ml}
spec:
  numberOfClusters: 2
  resourceRequests: {memory: 1536Mi, cpu: 1500m}
  exclusiveKeys: [nodeport/30080]
  priority: 7
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: waiting, namespace: ml}
spec:
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "1000"}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: annotated
  namespace: shop
  annotations:
    cluster.open-cluster-management.io/experimental-scheduling-disable: "true"
    placewright/scheduler: placewright
    placewright/spec: |
      sticky: true
      publishScores: true
      preferences:
        - labelSelector: {matchLabels: {env: prod}}
      affinity:
        awayFrom: [{placement: orders-db}]
spec:
  numberOfClusters: 2
  predicates:
    - requiredClusterSelector:
        celSelector:
          celExpressions: ["managedCluster.metadata.labels.region != 'ap-south'"]
  spreadPolicy:
    spreadConstraints:
      - {topologyKey: region, topologyKeyType: Label}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: misconfigured, namespace: shop}
spec:
  predicates:
    - requiredClusterSelector:
        celSelector:
          celExpressions: ["1 +"]
