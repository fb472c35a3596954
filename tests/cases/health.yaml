case: a cluster that has only asked to join draws no workload, by spread or by tier, until it has joined
clusters: {east: {copies: 2, labels: {region: east}}}
placements:
  spread: {numberOfClusters: 2, spreadPolicy: {spreadConstraints: [{topologyKey: region, topologyKeyType: Label}]}}
  counted: {numberOfClusters: 1, preferences: &west [labelSelector: {matchLabels: {region: west}}]}
  tier: {preferences: *west}
then:
- clusters: {west: {labels: {region: west}, accepted: false}}
  expect: &unmoved {spread: east1 east2, counted: east1, tier: east1 east2}
- {clusters: {west: {accepted: true, conditions: [HubAcceptedManagedCluster]}}, expect: *unmoved}
- clusters: {west: {conditions: [HubAcceptedManagedCluster, ManagedClusterJoined]}}
  expect: {spread: east1 west, counted: west, tier: west}
---
case: by default health has no say
clusters: {a: {taints: [unreachable:NoSelect]}, b: {accepted: false}, c: {}}
placements: {p: {numberOfClusters: 2, tolerations: [{operator: Exists}]}}
expect: {p: a b}
---
case: with --healthy-first, unwell clusters come after those with PreferNoSelect, and are still taken if need be
flags: {healthy-first: "true"}
clusters:
  a: {taints: [unreachable:NoSelect]}
  b: {taints: [unavailable:NoSelect]}
  c: {accepted: false}
  d: {taints: [slow:PreferNoSelect]}
placements:
  one: {numberOfClusters: 1, tolerations: &outages [{operator: Exists, effect: NoSelect}]}
  two: {numberOfClusters: 2, tolerations: *outages}
  all: {tolerations: *outages}
expect: {one: d, two: a d, all: a b c d}
---
case: being unwell doesn't count against a published cluster, except in a rebalance
flags: {healthy-first: "true"}
clusters: {a: {}, b: {}}
placements: {p: {numberOfClusters: 1, tolerations: [{operator: Exists}]}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect]}}, expect: {p: a}}
- {placements: {p: {annotations: {placewright/rebalance: now}}}, expect: {p: b}}
---
case: if all clusters are unwell, they count for choosing the tier
clusters: {a: {accepted: false}, b: {accepted: false, labels: {site: main}}}
placements: {p: {preferences: [labelSelector: {matchLabels: {site: main}}]}}
expect: {p: b}
