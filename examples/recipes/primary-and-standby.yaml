# A primary, and a standby in another region.
# The primary starts in Europe and the standby in the US. If Europe is lost, the primary moves to the US and the standby
# makes way, to the third region. Both are sticky, so neither moves again when Europe returns.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: db-primary
  namespace: shop
spec:
  clusterSets: [production]
  numberOfClusters: 1
  sticky: true
  preferences:
    - labelSelector:
        matchLabels: {region: eu-west}
    - labelSelector:
        matchLabels: {region: us-east}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: db-standby
  namespace: shop
spec:
  clusterSets: [production]
  numberOfClusters: 1
  sticky: true
  preferences:
    - labelSelector:
        matchLabels: {region: us-east}
  affinity:
    awayFrom:
      - {placement: db-primary, topologyKey: region}
