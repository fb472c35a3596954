# A primary, and a standby in another region.
# The primary starts in Europe and the standby in the US. If the primary's cluster is lost, it moves to the standby's,
# where the data is, and a new standby starts in another region. Both are sticky, so neither moves when Europe returns.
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
    - placement: db-standby
    - labelSelector:
        matchLabels: {region: eu-west}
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
