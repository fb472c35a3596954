# Run workers of 8 CPUs each on the largest cluster, and on up to two more while that one can't hold them all.
# Gives one cluster 8 replicas. For more than any one cluster holds, and back:
#   kubectl scale -n shop placement/workers --replicas=50
#   kubectl scale -n shop placement/workers --replicas=8
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: workers
  namespace: shop
spec:
  numberOfClusters: 1
  prioritizerPolicy:
    configurations:
      - scoreCoordinate: {builtIn: ResourceAllocatableCPU}
  replicas:
    total: 8
    requests: {cpu: 8}
    overflow: 2
