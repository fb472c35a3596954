# Fail over, and come back by itself.
# Runs on every production cluster in Europe. When none of them is eligible it runs on those in the US, and when none of
# those is either, on the rest. It returns as soon as a European cluster does.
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
    - labelSelector:
        matchLabels: {region: us-east}
