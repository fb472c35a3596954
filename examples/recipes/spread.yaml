# Spread over regions and zones.
# Takes six of the eight clusters: two in each region, and one in each zone. It would rather select too few than add a
# cluster that puts a region two ahead of another. Within a region, zones are evened out as far as they can be.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: probes
  namespace: shop
spec:
  numberOfClusters: 6
  spreadPolicy:
    spreadConstraints:
      - {topologyKey: region, topologyKeyType: Label, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}
      - {topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: ScheduleAnyway}
