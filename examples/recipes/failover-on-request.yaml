# Fail over, and come back only on request.
# Starts on prod-eu-1. If that cluster is lost it moves to prod-us-1, and stays there until you ask for a rebalance:
#   kubectl -n shop annotate placement ledger --overwrite placewright/rebalance="$(date +%s)"
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: ledger
  namespace: shop
spec:
  clusterSets: [production]
  numberOfClusters: 1
  sticky: true
  preferences:
    - labelSelector:
        matchLabels: {zone: eu-west-a}
    - labelSelector:
        matchLabels: {zone: us-east-a}
