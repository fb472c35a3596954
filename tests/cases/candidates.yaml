case: a set holds the clusters that carry its name, and only bound sets count
clusters: {a: {set: east}, b: {set: west}, c: {set: north}, d: {}}
sets: {east: {}, west: {selectorType: ExclusiveClusterSetLabel}, north: {}}
bindings: [east, west, gone, other/north]
placements:
  every: {}
  narrowed: {clusterSets: [west, north]}
  other/p: {}
expect: {every: a b, narrowed: b, other/p: c}
---
case: selector sets may overlap; an empty selector is every cluster, and none is no cluster
clusters: {a: {labels: {env: prod}}, b: {}}
sets:
  prod: {selectorType: LabelSelector, labelSelector: {matchLabels: {env: prod}}}
  every: {selectorType: LabelSelector, labelSelector: {}}
  none: {selectorType: LabelSelector}
placements:
  prod: {clusterSets: [prod]}
  union: {clusterSets: [prod, every]}
  none: {clusterSets: [none]}
expect: {prod: a, union: a b, none: ""}
---
case: a cluster that is being deleted is no candidate, whatever the placement tolerates
clusters: {a: {}, b: {}}
placements:
  p: {sticky: true, tolerations: [{operator: Exists}]}
expect: {p: a b}
then:
- clusters: {a: {deleting: true}}
  after: 5
  expect: {p: b}
---
case: without the guard, a decision follows bindings, sets and membership at once, even if sticky and slow
flags: {guard: "false"}
clusters: {a: {set: east}, b: {set: east}, c: {set: west}}
sets: {east: {}, west: {}}
bindings: [east, west]
placements:
  p: {sticky: true, maxUpdatesPerMinute: 1}
expect: {p: a b c}
then:
- {at: 1, bindings: [east], expect: {p: a b}}
- {at: 2, clusters: {a: {set: west}}, expect: {p: b}}
- {at: 3, sets: {east: null}, expect: {p: ""}}
- {at: 4, sets: {east: {}}, expect: {p: b}}
