case: PlacementSatisfied gives the first reason that applies
clusters: {a: {set: east}, b: {set: east}}
sets: {east: {}, empty: {}, unbound: {}}
bindings: [east, empty, dangling/gone]
placements:
  dangling/p: {clusterSets: [gone]}
  apart: {clusterSets: [unbound]}
  empty: {clusterSets: [empty], numberOfClusters: 0}
  zero: {numberOfClusters: 0}
  unmatched: {predicates: [requiredClusterSelector: {labelSelector: {matchLabels: {env: prod}}}]}
  short: {numberOfClusters: 3}
  exact: {numberOfClusters: 2}
expect:
  dangling/p: {satisfied: False/NoManagedClusterSetBindings, objects: [0], message: This namespace has no ManagedClusterSetBinding to an existing set}
  apart: {satisfied: False/NoIntersection, message: spec.clusterSets names none of the sets that are bound to this namespace}
  empty: {satisfied: False/AllManagedClusterSetsEmpty, message: The sets in use have no clusters}
  zero: {satisfied: False/NoManagedClusterMatched, message: "0 of 0 selected from 2 candidates: numberOfClusters is 0"}
  unmatched: {satisfied: False/NoManagedClusterMatched, message: "0 selected from 2 candidates: 2 match no predicate"}
  short: {satisfied: False/NotAllDecisionsScheduled, message: 2 of 3 selected from 2 candidates}
  exact: {satisfied: True/AllDecisionsScheduled, misconfigured: False/Succeedconfigured}
---
case: the message counts rejections by reason, and a new wording is paced
clusters:
  a: {copies: 2, labels: {env: prod}}
  b: {copies: 31}
  c: {copies: 7, labels: {env: prod}, taints: [maintenance:NoSelect]}
placements:
  p: {numberOfClusters: 5, maxUpdatesPerMinute: 1, predicates: [requiredClusterSelector: {labelSelector: {matchLabels: {env: prod}}}]}
expect: {p: {message: &first "2 of 5 selected from 40 candidates: 31 match no predicate, 7 have the taint maintenance"}}
then:
- {at: 59, clusters: {b: {copies: 1}}, expect: {p: {message: *first}}}
- {at: 60, expect: {p: {message: "2 of 5 selected from 10 candidates: 7 have the taint maintenance, 1 matches no predicate"}}}
- at: 61  # the rewording restarted no wait
  clusters: {a: {copies: 5}}
  expect: {p: {satisfied: True/AllDecisionsScheduled}}
---
case: the message quotes a CEL error that every cluster raised, and names a missing score
clusters: {a: {}, b: {}}
placements:
  cel: {predicates: [requiredClusterSelector: {celSelector: {celExpressions: ["managedCluster.scores('load').size() > 0"]}}]}
  scored: {requireScores: true, prioritizerPolicy: {configurations: [scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}]}}
expect:
  cel:
    problem: null
    message: >-
      0 selected from 2 candidates: 2 match no predicate; spec.predicates[0].requiredClusterSelector.celSelector.celExpressions[0]
      fails on every candidate: the cluster has no AddOnPlacementScore "load"
  scored: {message: "0 selected from 2 candidates: 2 have no current score AddOn/load/free"}
---
case: while an update is held, status describes what is published
clusters: {a: {}}
placements: {p: {numberOfClusters: 2, maxUpdatesPerMinute: 1}}
then:
- {at: 30, clusters: {b: {}}, expect: {p: {decision: a, satisfied: False/NotAllDecisionsScheduled}}}
- {at: 60, expect: {p: {decision: a b, satisfied: True/AllDecisionsScheduled}}}
---
case: Events say which clusters came and went
clusters: {a: {}, b: {}}
placements: {p: {}}
expect: {p: {events: ["DecisionCreate: Added a, b (the first decision)"]}}
then:
- {clusters: {a: {taints: [down:NoSelect]}, c: {}}, expect: {p: {events: ["DecisionUpdate: Added c (became eligible); removed a (has the taint down)"]}}}
- {placements: {p: {publishScores: true}}, expect: {p: {decision: b=0 c=0, events: []}}}
- {placements: {p: {numberOfClusters: -1}}, expect: {p: {events: ["Misconfigured: spec.numberOfClusters: must not be negative"]}}}
- {restart: true, placements: {p: {numberOfClusters: -2}}, expect: {p: {events: []}}}
