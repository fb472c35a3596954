case: a freeze holds an edit, a mismatch and a better cluster, and all go when it ends
clusters: {a: {labels: &prod {env: prod}, scores: {free: 9}}, b: {labels: *prod, scores: {free: 1}}}
placements: {edit: {}, mismatch: {match: *prod}, ranked: {numberOfClusters: 1, byScore: free}}
then:
- flags: {freeze: default}
  clusters: {a: {labels: null, scores: {free: 0}}}
  placements: {edit: {numberOfClusters: 1}}
  after: 5
  expect: {edit: &both {decision: a b, held: True/Frozen}, mismatch: *both, ranked: {decision: a, held: True/Frozen}}
- {at: 9000, restart: true, expect: {edit: *both, mismatch: *both}}
- {flags: {freeze: ""}, expect: {edit: {decision: a, held: False/NotHeld}, mismatch: b, ranked: b}}
---
case: a frozen placement makes its first decision, gains clusters, and takes a higher number
flags: {freeze: "*"}
clusters: {a: {}}
placements: {all: {}, short: {numberOfClusters: 2}, raised: {numberOfClusters: 1}}
expect: {all: a}
then:
- {clusters: {b: {}}, placements: {raised: {numberOfClusters: 2}}, expect: {all: &both {decision: a b, held: null}, short: *both, raised: *both}}
---
case: an edit that removes nothing waits too, and the placement can't opt out of the flag
flags: {freeze: "*,!other"}
clusters: {a: {labels: {env: prod}}, b: {}}
bindings: [all, other/all]
placements: {p: &prod {match: {env: prod}}, other/p: *prod}
then:
- {placements: {p: &wider {match: null, moves: {freeze: false}}, other/p: *wider}, expect: {p: {decision: a, held: True/Frozen}, other/p: a b}}
---
case: a freeze that comes with an edit holds it, and its removal takes effect at once
clusters: {a: {}, b: {}}
placements: {p: {}}
then:
- {placements: {p: {numberOfClusters: 1, moves: {freeze: true}}}, expect: {p: a b}}
- {placements: {p: {moves: null}}, expect: {p: a}}
---
case: no overlap ends, and no rebalance or drain is made, until the freeze ends
clusters: {b: {}, c: {}}
placements: {overlap: {numberOfClusters: 2, moves: {overlap: 5m}}, rebalance: {numberOfClusters: 1, byScore: none, sticky: true}, drain: {numberOfClusters: 1}}
expect: {drain: b, rebalance: b}
then:
- {placements: {overlap: {numberOfClusters: 1}}, expect: {overlap: {leaving: c@360}}}
- flags: {freeze: "*"}
  clusters: {b: {taints: ["placewright/drain:NoSelectIfNew"]}}
  placements: {rebalance: {annotations: {placewright/rebalance: "1"}}}
- {at: 9000, expect: {overlap: {decision: b c, held: True/Frozen}, rebalance: &stays {decision: b, held: True/Frozen}, drain: *stays}}
- {flags: {freeze: ""}, after: 30, expect: {rebalance: c, drain: c}}
---
case: a placement that the flag freezes is not preempted
flags: {freeze: "*"}
clusters: {a: {}}
placements: {victim: {exclusiveKeys: [dns]}}
then:
- {placements: {p: {exclusiveKeys: [dns], priority: 1, preemptionPolicy: PreemptLowerPriority}}, expect: {victim: a, p: ""}}
- {flags: {freeze: ""}, expect: {victim: "", p: a}}
---
case: a change of tier is held whole
clusters: {spare: {}}
placements: {p: {moves: {freeze: true}, preferences: [labelSelector: {matchLabels: {site: main}}]}}
then:
- {clusters: {main: {labels: {site: main}}}, expect: {p: {decision: spare, held: True/Frozen}}}
- {clusters: {spare: {taints: [down:NoSelect]}}, expect: {p: main}}
---
case: an approval doesn't lift a freeze, nor the end of a freeze the guard
clusters: {a: {}}
placements: {approved: {}, unapproved: {}}
then:
- flags: {freeze: "*"}
  placements: {approved: {match: {env: none}, approve: a}, unapproved: {match: {env: none}}}
  expect: {approved: &frozen {decision: a, held: True/Frozen}, unapproved: *frozen}
- {flags: {freeze: ""}, expect: {approved: "", unapproved: {decision: a, held: True/TooManyRemovals}}}
---
case: a rebalance that waits for a freeze doesn't enforce maxSkew either
clusters: {a: {copies: 3, labels: {zone: one}}, b: {copies: 3, labels: {zone: two}}}
placements:
  p: {moves: {freeze: true}, spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule}]}}
then:
- {clusters: {b: {copies: 1}}, after: 5, expect: {p: a1 a2 a3 b1}}
- {placements: {p: {annotations: {placewright/rebalance: "1"}}}, expect: {p: {decision: a1 a2 a3 b1, held: True/Frozen}}}
