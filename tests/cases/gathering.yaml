case: what is undone while it is gathered removes nothing
clusters: {a: {labels: {env: prod}}, b: {labels: {env: prod}}}
placements: {p: {match: {env: prod}}}
then:
- {at: 60, clusters: {a: {labels: null}}, bindings: []}
- {at: 64, clusters: {a: {labels: {env: prod}}}, bindings: [all], after: 60, expect: {p: {decision: a b, held: null, events: []}}}
---
case: gathering lasts until nothing has come for 5 seconds, and at most 30
flags: {sweep-threshold: "100"}
clusters: {c: {copies: 12}}
placements: {p: {}}
then:
- {at: 100, clusters: {c: {copies: 11}}}
- {at: 104, clusters: {c: {copies: 10}}, after: 4, expect: {p: {objects: [12]}}}
- {at: 109, expect: {p: {objects: [10]}}}
- {at: 200, clusters: {c: {copies: 9}}}
- {at: 204, clusters: {c: {copies: 8}}}
- {at: 208, clusters: {c: {copies: 7}}}
- {at: 212, clusters: {c: {copies: 6}}}
- {at: 216, clusters: {c: {copies: 5}}}
- {at: 220, clusters: {c: {copies: 4}}}
- {at: 224, clusters: {c: {copies: 3}}}
- {at: 228, clusters: {c: {copies: 2}}, after: 1, expect: {p: {objects: [10]}}}
- {at: 230, expect: {p: c1 c2}}
---
case: a mismatch of CEL that reads scores skips gathering, but not the guard
clusters: {a: {scores: {free: 1}}, b: {scores: {free: 1}}}
placements:
  p: {predicates: &free [requiredClusterSelector: {celSelector: {celExpressions: ["managedCluster.scores('load')[0].value > 0"]}}]}
  sticky: {predicates: *free, sticky: true}
then:
- {clusters: {a: {scores: {free: 0}}}, expect: {p: b, sticky: {decision: a b, held: True/TooManyRemovals}}}
---
case: a sweep waits for approval, placement by placement, and never ends by time or a change of settings
clusters: {a: {copies: 5, set: east}, b: {set: west}}
sets: {east: {}, west: {}}
bindings: [east, west]
placements: {p: {}, q: {}}
then:
- {sets: {east: null}, after: 5, expect: {p: &held {objects: [6], held: True/TooManyRemovals}, q: *held}}
- {at: 9000, restart: true, flags: {guard: "false", sweep-threshold: "100"}, after: 30, expect: {p: *held}}
- {placements: {p: {approve: a1 a2 a3 a4 a5}, q: {moves: {guard: false}}}, expect: {p: {decision: b, held: False/NotHeld}, q: *held}}
- {sets: {east: {}}, expect: {q: {objects: [6], held: False/NotHeld}}}
---
case: a sweep outlasts the binding grace
flags: {binding-grace: 10m}
clusters: {a: {copies: 10, set: east}}
sets: {east: {}}
bindings: [east]
placements: {p: {}}
then:
- {sets: {east: null}, after: 9000, expect: {p: {objects: [10], held: True/TooManyRemovals}}}
---
case: a label typo on many clusters is a sweep, also if it came while no controller ran
clusters: {a: {copies: 5, labels: {env: prod}}, b: {copies: 5, labels: {env: prod}}}
placements: {p: {match: {env: prod}}, q: {match: {env: prod}}}
then:
- {clusters: {a: {labels: {env: prdo}}}, restart: true, after: 5, expect: {p: {objects: [10], held: True/TooManyRemovals}}}
---
case: nine entries are no sweep
clusters: {a: {copies: 9}}
placements: {p: {}}
then:
- {clusters: {a: null}, after: 5, expect: {p: ""}}
---
case: one cluster is no sweep
clusters: {a: {}}
placements: {p0: {}, p1: {}, p2: {}, p3: {}, p4: {}, p5: {}, p6: {}, p7: {}, p8: {}, p9: {}}
then:
- {clusters: {a: null}, after: 5, expect: {p0: "", p9: ""}}
---
case: exactly the threshold is no sweep, except for a namespace that loses all that it has
clusters: {a: {copies: 10, set: east}, b: {copies: 80, set: west}}
sets: {east: {}, west: {}}
bindings: [east, west, small/east]
placements: {p: {}, small/p: {}}
then:
- {clusters: {a: null}, after: 5, expect: {p: {objects: [80]}, small/p: {objects: [10], held: True/TooManyRemovals}}}
---
case: entries that are held already count toward no sweep, but what a new leader finds joins one
clusters: {a: {copies: 10}, b: {}, c: {}}
placements: {p: {}}
then:
- {clusters: {a: null}, after: 5, expect: {p: {objects: [12]}}}
- {clusters: {b: null}, after: 5, expect: {p: {objects: [11], held: True/TooManyRemovals}}}
- {clusters: {c: null}, restart: true, after: 5, expect: {p: {objects: [11]}}}
---
case: mismatches of CEL that reads the status count toward no sweep
clusters: {a: {copies: 10, claims: [up=yes]}, b: {claims: [up=yes]}}
placements:
  p: {predicates: [requiredClusterSelector: {celSelector: {celExpressions: ["managedCluster.status.clusterClaims[0].value == 'yes'"]}}]}
then:
- {at: 60, clusters: {a: {claims: [up=no]}}, expect: {p: {objects: [11]}}}
- {at: 65, expect: {p: b}}
---
case: deleting one namespace's bindings is a revocation, which takes what a hold was keeping too
clusters: {a: {copies: 10, labels: {env: prod}}, b: {copies: 10, labels: {env: prod}}}
placements: {p: {match: {env: prod}, sticky: true}}
then:
- {clusters: {a: {labels: null}}, after: 5, expect: {p: {objects: [20], held: True/TooManyRemovals}}}
- {bindings: [], after: 5, expect: {p: {decision: "", held: False/NotHeld}}}
---
case: deleting the bindings of two namespaces is a sweep
clusters: {a: {copies: 5}}
bindings: [all, other/all]
placements: {p: {}, other/p: {}}
then:
- {bindings: [], after: 5, expect: {p: &held {objects: [5], held: True/TooManyRemovals}, other/p: *held}}
---
case: --guard=false turns off gathering and sweeps
flags: {guard: "false"}
clusters: {a: {copies: 20}}
placements: {p: {}}
then:
- {clusters: {a: null}, expect: {p: ""}}
