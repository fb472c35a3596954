# A GPU queue that packs small jobs, with priorities.
# The four notebooks need one GPU each. MostAllocated puts them on one cluster: spread out, as by default, they would
# leave no cluster with 32 free. Every job is sticky, so that no score moves it once it runs.
# Three jobs need 32 GPUs each, and only two production clusters have that many. release and research run, and nightly
# waits: if it was there first, it is preempted. It runs as soon as another job is done:
#   kubectl -n ml delete placement release
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: notebook-1, namespace: ml}
spec:
  clusterSets: [production]
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "1"}
  sticky: true
  priority: 200
  prioritizerPolicy:
    mode: Exact
    configurations:
      - scoreCoordinate: {type: BuiltIn, builtIn: MostAllocated}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: notebook-2, namespace: ml}
spec:
  clusterSets: [production]
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "1"}
  sticky: true
  priority: 200
  prioritizerPolicy:
    mode: Exact
    configurations:
      - scoreCoordinate: {type: BuiltIn, builtIn: MostAllocated}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: notebook-3, namespace: ml}
spec:
  clusterSets: [production]
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "1"}
  sticky: true
  priority: 200
  prioritizerPolicy:
    mode: Exact
    configurations:
      - scoreCoordinate: {type: BuiltIn, builtIn: MostAllocated}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: notebook-4, namespace: ml}
spec:
  clusterSets: [production]
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "1"}
  sticky: true
  priority: 200
  prioritizerPolicy:
    mode: Exact
    configurations:
      - scoreCoordinate: {type: BuiltIn, builtIn: MostAllocated}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: nightly, namespace: ml}
spec:
  clusterSets: [production]
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "32"}
  sticky: true
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: research, namespace: ml}
spec:
  clusterSets: [production]
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "32"}
  sticky: true
  priority: 10
  preemptionPolicy: PreemptLowerPriority
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: release, namespace: ml}
spec:
  clusterSets: [production]
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "32"}
  sticky: true
  priority: 100
  preemptionPolicy: PreemptLowerPriority
