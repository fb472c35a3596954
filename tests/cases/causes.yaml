case: evicted - nothing holds it, and it has no overlap
flags: {freeze: "*", overlap: 5m}
clusters: {a: {}, b: {}}
placements: {p: {numberOfClusters: 1, moves: {maxRemovals: 0}}, sticky: {sticky: true}}
then:
- {clusters: {a: {taints: [down:NoSelect]}}, expect: {p: b, sticky: b}}
- {clusters: {b: {taints: [down:NoSelect]}}, expect: {p: "", sticky: ""}}
---
case: evicted - also a cluster that a hold keeps
clusters: {a: {labels: {env: prod}}, b: {labels: {env: prod}}}
placements: {p: {sticky: true, match: {env: prod}}}
then:
- {clusters: {a: {labels: null}}, after: 5, expect: {p: {decision: a b, held: True/TooManyRemovals}}}
- {clusters: {a: {taints: [down:NoSelect]}}, expect: {p: {decision: b, held: False/NotHeld}}}
---
case: preempted - neither the guard nor the placement's own freeze holds it
clusters: {a: {}}
placements: {victim: {exclusiveKeys: [dns], sticky: true, moves: {freeze: true, overlap: 5m}}}
then:
- placements: {p: {exclusiveKeys: [dns], priority: 1, preemptionPolicy: PreemptLowerPriority}}
  expect: {victim: "", p: a}
---
case: silent - neither a freeze nor the guard holds it, and it has no overlap
flags: {freeze: "*", overlap: 5m}
clusters: {a: {}, b: {}}
placements: {p: {numberOfClusters: 1, moves: {maxRemovals: 0}}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, after: 180, expect: {p: b}}
---
case: withdrawn - it goes after gathering, past a freeze and the guard, and without an overlap
flags: {freeze: "*", overlap: 5m}
clusters: {a: {set: east}, b: {set: east}}
sets: {east: {}}
placements: {p: {sticky: true, moves: {maxRemovals: 0}}}
then:
- {at: 60, clusters: {a: null}, after: 4, expect: {p: {decision: a b, held: null}}}
- {at: 65, expect: {p: b}}
- {clusters: {b: {set: west}}, after: 5, expect: {p: ""}}
---
case: withdrawn - the binding grace outlasts a restart, and is not for a deleted cluster
flags: {binding-grace: 10m}
clusters: {a: {set: east}, b: {set: east}, c: {set: east}}
sets: {east: {}}
placements: {p: {}}
then:
- {at: 100, clusters: {a: {set: west}, b: null}, after: 5, expect: {p: {decision: a c, held: True/BindingGrace}}}
- {at: 699, restart: true, expect: {p: a c}}
- {at: 700, expect: {p: c}}
---
case: mismatched - it goes after gathering, as a move
flags: {overlap: 5m}
clusters: {a: {labels: {env: prod, zone: x}, set: east}, b: {labels: {env: prod, zone: x}, set: east}}
sets: {east: {}, west: {}}
placements:
  label: {match: {env: prod}}
  set: {clusterSets: [east]}
  spread: {spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule}]}}
then:
- {at: 60, clusters: {a: {labels: null, set: west}}, after: 4, expect: {label: &whole {decision: a b, leaving: ""}, set: *whole, spread: *whole}}
- {at: 65, expect: {label: &moving {leaving: a@365, held: True/Overlapping}, set: *moving, spread: *moving}}
- {at: 365, expect: {label: b, set: b, spread: b}}
---
case: mismatched - a cluster that is kept counts as selected, so nothing replaces it yet
clusters: {a: {labels: {env: prod}}, b: {labels: {env: prod}}}
placements: {p: {numberOfClusters: 1, match: {env: prod}}}
then:
- {at: 60, clusters: {a: {labels: null}}, expect: {p: {decision: a, satisfied: True/AllDecisionsScheduled}}}
- {at: 65, expect: {p: b}}
---
case: edited - it goes at once, as a move, and doesn't settle
clusters: {a: {labels: {env: prod}}, b: {labels: {env: test}}}
placements: {p: {match: {env: prod}, moves: {settleFor: 1h}}, overlaps: {match: {env: prod}, moves: {overlap: 5m}}}
then:
- {placements: {p: {match: {env: test}}, overlaps: {match: {env: test}}}, expect: {p: b, overlaps: {decision: a b, leaving: a@360}}}
- {at: 359, restart: true, expect: {overlaps: a b}}
- {at: 360, expect: {overlaps: b}}
---
case: edited - a dropped toleration is an edit and no eviction, also if no controller saw it
clusters: {a: {copies: 2, taints: [gpu:NoSelect]}}
placements: {p: {tolerations: [{key: gpu}]}}
then:
- {placements: {p: {tolerations: [{key: gup}]}}, restart: true, expect: {p: {decision: a1 a2, held: True/TooManyRemovals}}}
---
case: outranked - it goes as a move, once the other has stayed better, and the guard has no say
clusters: {a: {scores: {free: 9}}, b: {scores: {free: 1}}}
placements: {p: {numberOfClusters: 1, byScore: free, moves: {settleFor: 2m, overlap: 1m, maxRemovals: 0}}}
then:
- {at: 100, clusters: {b: {scores: {free: 50}}}, expect: {p: {decision: a, held: True/Settling}}}
- {at: 150, clusters: {b: {scores: {free: 1}}}, after: 1, expect: {p: {decision: a, held: False/NotHeld}}}
- {at: 200, clusters: {b: {scores: {free: 50}}}, after: 119, expect: {p: a}}
- {at: 320, expect: {p: {decision: a b, leaving: a@380}}}
- {at: 380, expect: {p: b}}
---
case: outranked - never for a cluster that is unwell
clusters: {a: {scores: {free: 1}}}
placements: {p: {numberOfClusters: 1, byScore: free, tolerations: [{operator: Exists}]}}
then:
- {clusters: {b: {scores: {free: 9}, taints: [unreachable:NoSelect@60]}}, expect: {p: a}}
- {clusters: {b: {taints: []}}, expect: {p: b}}
---
case: outranked - a cluster that settling keeps brings in no tier
clusters: {spare: {labels: {site: spare}}, other: {}}
placements:
  p: {moves: {settleFor: 2m}, preferences: [labelSelector: {matchLabels: {site: main}}, labelSelector: {matchLabels: {site: spare}}]}
then:
- {at: 100, clusters: {main: {labels: {site: main}}}, after: 119, expect: {p: spare}}
- {at: 220, expect: {p: main}}
---
case: rebalanced - it doesn't settle, the guard has no say, and it is not for an unwell cluster
clusters: {b: {}}
placements: {p: {numberOfClusters: 1, sticky: true, moves: {settleFor: 1h}}}
then:
- {clusters: {a: {availableSince: 60}}, placements: {p: {annotations: {placewright/rebalance: "1"}}}, expect: {p: b}}
- {at: 300, expect: {p: b}}
- {placements: {p: {annotations: {placewright/rebalance: "2"}}}, expect: {p: a}}
---
case: drained - a placement with several clusters gets five minutes, and a sticky one waits for a rebalance
clusters: {a: {}, b: {}}
placements: {one: {numberOfClusters: 1, byScore: none}, sticky: {numberOfClusters: 1, byScore: none, sticky: true}, two: {numberOfClusters: 2}}
then:
- clusters: {a: {taints: ["placewright/drain:NoSelectIfNew"]}}
  after: 30
  expect: {one: b, sticky: &blocked {held: True/DrainBlocked}, two: *blocked}
- {at: 200, clusters: {c: {}}, expect: {two: {decision: a b c, leaving: a@500}, sticky: a}}
- {at: 500, placements: {sticky: {annotations: {placewright/rebalance: "1"}}}, expect: {two: b c, sticky: b}}
---
case: following - nothing holds it, and it is a move
clusters: {a: {}, b: {}}
placements:
  leader: {numberOfClusters: 1}
  with: {affinity: {with: [placement: leader]}, sticky: true, moves: {freeze: true, maxRemovals: 0}}
  away: {affinity: {awayFrom: [placement: leader]}, tolerations: [{operator: Exists}], moves: {overlap: 1m, maxRemovals: 0}}
then:
- {clusters: {a: {taints: [down:NoSelect]}}, expect: {leader: b, with: b, away: {decision: a b, leaving: b@120}}}
---
case: following - also if the leader's move came while no controller ran
clusters: {a: {labels: {env: old}}, b: {labels: {env: new}}}
placements:
  leader: {match: {env: old}}
  p: {affinity: {with: [placement: leader]}, sticky: true, moves: {freeze: true}}
then:
- {placements: {leader: {match: {env: new}}}, restart: true, expect: {leader: b, p: b}}
---
case: following - a relabelling is a mismatch, whatever else happens to the fleet
clusters: {a: {labels: {region: east}}, b: {labels: {region: east}}, c: {labels: {region: west}}, unrelated: {}}
placements:
  leader: {numberOfClusters: 1}
  p: {affinity: {with: [{placement: leader, topologyKey: region}]}, moves: {freeze: true}}
expect: {leader: a, p: a b}
then:
- {clusters: {a: {labels: {region: west}}}, restart: true, after: 5, expect: {p: {decision: a b c, held: True/Frozen}}}
- {clusters: {unrelated: null}, after: 5, expect: {p: a b c}}
---
case: following - a leader that has no cluster left is a mismatch
clusters: {a: {}, b: {}}
placements: {leader: {}, p: {affinity: {with: [placement: leader]}}}
then:
- {placements: {leader: null}, after: 5, expect: {p: {decision: a b, held: True/TooManyRemovals}}}
