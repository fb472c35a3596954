# A database that waits for its own cluster.
# Its only copy of the data is on prod-eu-1, so a move would start it empty. It stays there for as long as that cluster
# is unreachable or unavailable. It never starts on a cluster that is in such a state while there is another.
# To give the cluster up, ask for a rebalance:
#   kubectl -n shop annotate placement archive --overwrite placewright/rebalance="$(date +%s)"
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: archive
  namespace: shop
spec:
  clusterSets: [production]
  numberOfClusters: 1
  sticky: true
  preferences:
    - labelSelector:
        matchLabels: {zone: eu-west-a}
    - labelSelector:
        matchLabels: {region: eu-west}
  tolerations:
    - {key: cluster.open-cluster-management.io/unreachable, operator: Exists}
    - {key: cluster.open-cluster-management.io/unavailable, operator: Exists}
