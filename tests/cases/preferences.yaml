case: a placement fails over and comes back by itself; a sticky one only in a rebalance
clusters: {a: {labels: {site: backup}}, b: {labels: {site: main}}, c: {}}
placements:
  p: {numberOfClusters: 1, preferences: &sites [labelSelector: {matchLabels: {site: main}}, labelSelector: {matchLabels: {site: backup}}]}
  sticky: {numberOfClusters: 1, preferences: *sites, sticky: true}
  three: {numberOfClusters: 3, preferences: *sites}
expect: {p: b, sticky: b, three: a b c}
then:
- {clusters: {b: {taints: [drain:NoSelect]}}, expect: {p: a, sticky: a}}
- {clusters: {b: {taints: []}}, expect: {p: b, sticky: a}}
- {placements: {sticky: {annotations: {placewright/rebalance: now}}}, expect: {sticky: b}}
---
case: without numberOfClusters one tier is taken, whatever PreferNoSelect says
clusters: {a: {copies: 2, labels: {site: main}, taints: [slow:PreferNoSelect]}, b: {copies: 2}}
placements:
  p: {preferences: &main [celSelector: {celExpressions: ["managedCluster.metadata.labels.site == 'main'"]}]}
  sticky: {preferences: *main, sticky: true}
expect: {p: a1 a2, sticky: a1 a2}
then:
- {clusters: {a: {taints: [drain:NoSelect]}}, expect: {p: b1 b2, sticky: b1 b2}}
- {clusters: {a: {taints: []}, b: {copies: 3}}, expect: {p: a1 a2, sticky: b1 b2 b3}}
---
case: a tier beats any score, and sticky beats both
clusters: {a: {labels: {site: main}, scores: {free: -100}}, b: {scores: {free: 100}}, c: {scores: {free: 50}}}
placements:
  tiered:
    numberOfClusters: 2
    preferences: [labelSelector: {matchLabels: {site: main}}]
    prioritizerPolicy: &free {configurations: [{scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}, weight: 10}]}
  sticky: {numberOfClusters: 2, sticky: true, prioritizerPolicy: *free}
expect: {tiered: a b, sticky: b c}
then:
- {clusters: {a: {scores: {free: 100}}, b: {scores: {free: -100}}}, expect: {tiered: a c, sticky: b c}}
- {placements: {sticky: {numberOfClusters: 1, approve: b}}, expect: {sticky: c}}
---
case: a region is left when it falls below minClusters, and failed back to once enough of it is well
clusters: {a: {labels: &main {site: main}}, b: {labels: *main}, c: {labels: *main}, spare: {copies: 2}}
placements:
  tier: {preferences: &tiers [{labelSelector: {matchLabels: *main}, minClusters: 3}]}
  one: {numberOfClusters: 1, preferences: *tiers}
expect: {tier: a b c, one: a}
then:
- {clusters: {c: {taints: [down:NoSelect]}}, expect: &away {tier: spare1 spare2, one: spare1}}
- {clusters: {c: {taints: [], accepted: false}}, expect: *away}
- {clusters: {c: {accepted: true}}, expect: {tier: a b c, one: a}}
- {clusters: {c: null, spare: null}, after: 5, expect: {tier: a b, one: a}}
---
case: a primary fails over to where its standby is, and doesn't chase it
clusters: {a: {}, b: {}, c: {labels: {site: backup}}, d: {}}
placements:
  primary: {numberOfClusters: 1, sticky: true, preferences: [placement: standby]}
  standby:
    numberOfClusters: 1
    preferences: [labelSelector: {matchLabels: {site: backup}}]
    affinity: {awayFrom: [placement: primary]}
  other/standby: {numberOfClusters: 1}
bindings: [all, other/all]
expect: {primary: a, standby: c, other/standby: b}
then:
- {clusters: {a: {taints: [down:NoSelect]}}, expect: {primary: c, standby: d}}
- {restart: true, expect: {primary: c, standby: d}}
---
case: a tier with a placement needs sticky
clusters: {a: {}}
placements: {p: {preferences: [placement: q]}}
expect:
  p:
    problem: "spec.preferences[0].placement: needs sticky: true, or this placement would chase the other from cluster to cluster"
---
case: a cluster that comes with its tier is not said to have become eligible
clusters: {a: {labels: {site: main}}, b: {}}
placements: {p: {preferences: [labelSelector: {matchLabels: {site: main}}]}}
expect: {p: {events: ["DecisionCreate: Added a (the first decision)"]}}
then:
- clusters: {a: null}
  after: 5
  expect: {p: {events: ["DecisionUpdate: Added b (its tier is now the one in use); removed a (was deleted)"]}}
- {clusters: {c: {}}, expect: {p: {events: ["DecisionUpdate: Added c (became eligible)"]}}}
