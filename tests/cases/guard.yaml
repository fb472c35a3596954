case: an edit that would leave no cluster is held, and the placement goes on by its applied spec
clusters: {a: {labels: &prod {env: prod}}, b: {labels: *prod}}
placements: {p: {numberOfClusters: 1, match: *prod}}
then:
- placements: {p: {match: {env: prdo}}}
  expect:
    p:
      decision: a
      satisfied: True/AllDecisionsScheduled
      why: Removing a would leave no cluster. To approve, annotate with placewright/approve=rca978112ca1b
- {clusters: {a: {taints: [down:NoSelect]}}, expect: {p: {decision: b, held: True/TooManyRemovals}}}
- {at: 9000, restart: true, flags: {guard: "false"}, expect: {p: {decision: b, held: True/TooManyRemovals}}}
- {placements: {p: {match: *prod}}, expect: {p: {decision: b, held: False/NotHeld}}}
---
case: a placement whose edit is held replaces a cluster on which it is preempted
clusters: {a: {labels: {env: prod}}, b: {}}
placements: {p: {numberOfClusters: 1, exclusiveKeys: [dns]}}
then:
- {placements: {p: {match: {env: none}}}, expect: {p: a}}
- placements: {urgent: {match: {env: prod}, exclusiveKeys: [dns], priority: 1, preemptionPolicy: PreemptLowerPriority}}
  expect: {urgent: a, p: {decision: b, held: True/TooManyRemovals}}
- {placements: {p: {approve: b}}, expect: {p: ""}}
---
case: a held edit doesn't hold up a higher number, and is applied once enough clusters match
clusters: {a: {copies: 2, labels: {env: old}}}
placements: {p: {numberOfClusters: 1, match: {env: old}}}
then:
- {placements: {p: {numberOfClusters: 2, match: {env: new}}}, expect: {p: {decision: a1 a2, held: True/TooManyRemovals}}}
- {clusters: {b: {labels: {env: new}}}, expect: {p: a1 a2}}
- {clusters: {c: {labels: {env: new}}}, expect: {p: b c}}
---
case: only the token of the removals approves them, and it can come with the edit
clusters: {a: {}, b: {}}
placements: {p: {}, committed: {}}
then:
- placements: {p: {match: {env: none}, approve: a}, committed: {match: {env: none}, approve: a b}}
  expect: {p: {decision: a b, held: True/TooManyRemovals}, committed: {decision: "", held: null}}
- {placements: {p: {approve: a b}}, expect: {p: {decision: "", held: False/NotHeld}}}
---
case: numberOfClusters 0 is meant, and so is a mismatch of the only cluster, except with maxRemovals
clusters: {a: {labels: &prod {env: prod}}}
placements: {zero: {}, only: {match: *prod}, limited-zero: {moves: &limit {maxRemovals: 9}}, limited-only: {match: *prod, moves: *limit}}
then:
- clusters: {a: {labels: null}}
  placements: {zero: {numberOfClusters: 0}, limited-zero: {numberOfClusters: 0}}
  after: 5
  expect: {zero: "", only: "", limited-zero: &held {decision: a, held: True/TooManyRemovals}, limited-only: *held}
---
case: mismatches that would leave no cluster are held, until each is undone or approved
clusters: {a: {labels: &prod {env: prod}}, b: {labels: *prod}}
placements: {p: {match: *prod}}
then:
- {clusters: {a: {labels: null}, b: {labels: null}}, after: 5, expect: {p: &held {decision: a b, held: True/TooManyRemovals}}}
- {clusters: {a: {labels: *prod}}, restart: true, after: 30, expect: {p: *held}}
- {clusters: {c: {labels: *prod}}, expect: {p: a b c}}
- {placements: {p: {approve: b}}, expect: {p: a c}}
---
case: taking a cluster from a sticky placement is held, if either spec is sticky
clusters: {a: {labels: {env: old}}, b: {labels: {env: new}}}
placements: {was: &sticky {sticky: true, match: {env: old}}, becomes: {match: {env: old}}, relabelled: {sticky: true, match: {env: new}}}
then:
- placements: {was: {sticky: null, match: {env: new}}, becomes: {sticky: true, match: {env: new}}}
  expect: {was: &held {decision: a, held: True/TooManyRemovals}, becomes: *held}
- {flags: {overlap: 5m}, placements: {was: {approve: a}, becomes: {approve: a}}, expect: {was: b, becomes: b}}
- {clusters: {b: {labels: null}}, after: 5, expect: {relabelled: {decision: b, held: True/TooManyRemovals}}}
---
case: taking up spreadPolicy where there was no state is held only if it removes a cluster
clusters: {a: {copies: 2, labels: {zone: x}}, b: {labels: {zone: z}}}
decisions: {p-decision-1: {clusters: [a1, a2]}, even-decision-1: {clusters: [a1, b]}}
placements:
  p: &spread {numberOfClusters: 2, spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label}]}}
  even: *spread
expect: {p: {decision: a1 a2, held: True/TooManyRemovals}, even: {decision: a1 b, held: null}}
then:
- {restart: true, expect: {p: a1 a2}}
- {placements: {p: {approve: a2}}, expect: {p: a1 b}}
---
case: maxRemovals counts the unapproved removals of the last ten minutes, and time ends no hold
clusters: {c: {copies: 9}}
placements: {p: &all {numberOfClusters: 9, moves: {maxRemovals: 2}}, late: *all}
then:
- {at: 100, placements: {p: {numberOfClusters: 7}, late: {numberOfClusters: 7}}, expect: {p: {objects: [7]}}}
- {at: 699, restart: true, placements: {p: {numberOfClusters: 6}}, expect: {p: &held {objects: [7], held: True/TooManyRemovals}}}
- {at: 700, placements: {late: {numberOfClusters: 6}}, expect: {late: {objects: [6]}}}
- {at: 9000, restart: true, expect: {p: *held}}
- {placements: {p: {approve: c7}}, expect: {p: {objects: [6]}}}
- {placements: {p: {numberOfClusters: 4}}, expect: {p: {objects: [4]}}}
---
case: a percentage is of the clusters published in the last ten minutes, rounded up
clusters: {c: {copies: 5}}
placements: {p: {numberOfClusters: 5, moves: {maxRemovals: 25%}}}
then:
- {placements: {p: {numberOfClusters: 4}}, expect: {p: {objects: [4]}}}
- {placements: {p: {numberOfClusters: 3}}, expect: {p: {objects: [3]}}}
- {placements: {p: {numberOfClusters: 2}}, expect: {p: {objects: [3], held: True/TooManyRemovals}}}
---
case: the placement's own moves end the guard's hold, but guard false leaves maxRemovals
clusters: {a: {labels: &prod {env: prod}}, b: {labels: *prod}}
placements: {edit: {}, mismatch: {match: *prod}, limited: {match: *prod, moves: {maxRemovals: 1}}}
then:
- {clusters: {a: {labels: null}, b: {labels: null}}, placements: {edit: {match: *prod}}, after: 5, expect: {edit: a b, mismatch: a b}}
- placements: {edit: &unguarded {moves: {guard: false}}, mismatch: *unguarded, limited: *unguarded}
  expect: {edit: "", mismatch: "", limited: {decision: a b, held: True/TooManyRemovals}}
- {placements: {limited: {moves: {maxRemovals: null}}}, expect: {limited: ""}}
---
case: moves.guard overrides --guard=false
flags: {guard: "false"}
clusters: {a: {}}
placements: {p: {}, guarded: {moves: {guard: true}}}
then:
- {placements: {p: &typo {match: {env: none}}, guarded: *typo}, expect: {p: "", guarded: a}}
---
case: a placement that is made anew over its old objects is an edit
clusters: {a: {}}
placements: {p: {}}
then:
- {placements: {p: null}, orphan: true}
- {placements: {p: {match: {env: none}}}, expect: {p: {decision: a, held: True/TooManyRemovals}}}
---
case: a misconfigured edit doesn't end the hold of mismatches
clusters: {a: {labels: &prod {env: prod}}, b: {labels: *prod}}
placements: {p: {match: *prod, sticky: true}}
then:
- {clusters: {a: {labels: null}}, after: 5, expect: {p: &held {decision: a b, held: True/TooManyRemovals}}}
- {placements: {p: {prioritizerPolicy: {mode: Wrong}}}, expect: {p: *held}}
- {placements: {p: {prioritizerPolicy: null, priority: 1}}, after: 30, expect: {p: *held}}
