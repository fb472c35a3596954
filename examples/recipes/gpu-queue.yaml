# A GPU queue with priorities.
# Three jobs need 24 GPUs each, and only two production clusters have that many. release and research run, and nightly
# waits: if it was there first, release preempts it. It runs as soon as another job is done:
#   kubectl -n ml delete placement release
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: nightly
  namespace: ml
spec:
  clusterSets: [production]
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "24"}
  priority: 0
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: research
  namespace: ml
spec:
  clusterSets: [production]
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "24"}
  priority: 10
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: release
  namespace: ml
spec:
  clusterSets: [production]
  numberOfClusters: 1
  resourceRequests: {nvidia.com/gpu: "24"}
  priority: 100
  preemptionPolicy: PreemptLowerPriority
