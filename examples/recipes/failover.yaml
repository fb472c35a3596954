# Fail over, and come back by itself.
# Runs on every production cluster in Europe. With fewer than two eligible there it runs on those in the US, and with
# fewer than two of those either, on the rest. It returns once Europe has two that have recovered, so the first cluster to
# come back doesn't get the whole service.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: checkout
  namespace: shop
spec:
  clusterSets: [production]
  preferences:
    - labelSelector:
        matchLabels: {region: eu-west}
      minClusters: 2
    - labelSelector:
        matchLabels: {region: us-east}
      minClusters: 2
