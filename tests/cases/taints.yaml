case: which toleration matches which taint
clusters: {a: {taints: [gpu=big:NoSelect]}, b: {taints: [gpu:NoSelectIfNew]}, c: {taints: [gpu=big:NoSelect, drain:NoSelect]}, d: {}}
placements:
  none: {}
  everything: {tolerations: [{operator: Exists}]}
  key: {tolerations: [{key: gpu, operator: Exists}]}
  value: {tolerations: [{key: gpu, value: big}]}
  empty-value: {tolerations: [{key: gpu}]}
  effect: {tolerations: [{operator: Exists, effect: NoSelect}]}
  both: {tolerations: [{key: gpu, value: big}, {key: drain}]}
  other-operator: {tolerations: [{key: gpu, operator: In, value: big}]}
expect: {none: d, everything: a b c d, key: a b d, value: a d, empty-value: b d, effect: a c d, both: a c d, other-operator: d}
---
case: a taint is tolerated until the last toleration ends, counted from timeAdded
clusters: {a: {taints: [drain:NoSelect@-10]}, b: {taints: [drain:NoSelect]}}
placements:
  timed: {tolerations: [{key: drain, tolerationSeconds: 20}, {key: drain, tolerationSeconds: 40}]}
  huge: {tolerations: [{key: drain, tolerationSeconds: 9223372036854775807}]}
  endless: {tolerations: [{key: drain, tolerationSeconds: 5}, {key: drain}]}
expect: {timed: a, huge: a, endless: a b}
then:
- {at: 29, expect: {timed: a}}
- {at: 30, expect: {timed: "", huge: a, endless: a b}}
---
case: NoSelectIfNew keeps a published cluster, and lets no one else have it
clusters: {a: {}, b: {}}
placements: {old: {}}
then:
- clusters: {a: {taints: [full:NoSelectIfNew]}}
  placements: {new: {}}
  expect: {old: a b, new: b}
- {restart: true, placements: {old: {annotations: {placewright/rebalance: "1"}}}, expect: {old: a b}}
---
case: PreferNoSelect ranks last, after any score or tier, but not against a published cluster
clusters: {a: {taints: [slow:PreferNoSelect], labels: {tier: best}, scores: {free: 100}}, b: {scores: {free: -100}}, c: {scores: {free: -90}}}
placements:
  one:
    numberOfClusters: 1
    preferences: [labelSelector: {matchLabels: {tier: best}}]
    prioritizerPolicy: &free {mode: Exact, configurations: [scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}]}
  tolerant: {numberOfClusters: 1, prioritizerPolicy: *free, tolerations: [{key: slow}]}
  all: {}
expect: {one: c, tolerant: a, all: a b c}
then:
- {clusters: {c: {taints: [slow:PreferNoSelect]}}, expect: {one: c}}
- {placements: {one: {annotations: {placewright/rebalance: "1"}}}, expect: {one: b}}
---
case: a toleration also runs out for a taint that arrives later
clusters: {a: {}}
placements: {p: {tolerations: [{key: drain, tolerationSeconds: 20}]}}
then:
- {at: 10, clusters: {a: {taints: [drain:NoSelect@10]}}, expect: {p: a}}
- {at: 30, expect: {p: ""}}
