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
case: with --healthy-first=false, health has no say
flags: {healthy-first: "false"}
clusters: {a: {taints: [unreachable:NoSelect]}, b: {accepted: false}, c: {}}
placements: {p: {numberOfClusters: 2, tolerations: [{operator: Exists}]}}
expect: {p: a b}
---
case: unwell clusters come after those with PreferNoSelect, and are still taken if need be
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
---
case: where all of a placement's candidates are pending, none counts as such
clusters: {a: {accepted: false}, b: {accepted: false, taints: [slow:PreferNoSelect]}, c: {accepted: false, scores: {free: 1}}}
placements: {p: {numberOfClusters: 1, byScore: free}}
expect: {p: c}
then:
- {clusters: {a: {scores: {free: 9}}}, expect: {p: a}}
- {clusters: {d: {scores: {free: -9}}, c: {scores: {free: 50}}}, expect: {p: a}}
- {clusters: {d: null}, expect: {p: c}}
---
case: a recovering cluster outranks none until its recovery ends, but a first decision takes it
clusters: {a: {scores: {free: 1}}}
placements: {p: &best {numberOfClusters: 1, byScore: free}}
then:
- at: 100
  clusters: {b: {scores: {free: 9}, availableSince: 100}}
  placements: {new: *best}
  expect: {p: {decision: a, held: True/Settling}, new: b}
- {at: 279, expect: {p: a}}
- {at: 280, expect: {p: {decision: b, held: False/NotHeld}}}
