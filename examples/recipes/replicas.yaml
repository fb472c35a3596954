# Run 30 replicas over the three largest clusters, in proportion to their size.
# Gives prod-eu-1 9, prod-eu-2 7 and prod-us-1 14. Each entry's reason has that share and the cluster's region, such
# as {"region":"eu-west","replicas":9}. For 12, 9 and 19:
#   kubectl scale -n shop placement/catalog --replicas=40
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: catalog
  namespace: shop
spec:
  numberOfClusters: 3
  prioritizerPolicy:
    mode: Exact
    configurations:
      - scoreCoordinate: {builtIn: ResourceAllocatableCPU}
  replicas:
    total: 30
    weight: quantity(managedCluster.status.allocatable.cpu).asApproximateFloat()
  values:
    - name: region
      expression: managedCluster.metadata.labels.region
