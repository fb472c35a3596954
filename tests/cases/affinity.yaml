case: with and awayFrom, by cluster, label and claim; a cluster without the key fails both
clusters:
  a: {labels: {region: east}, claims: [cloud=aws]}
  b: {labels: {region: east}, claims: [cloud=gcp]}
  c: {labels: {region: west}, claims: [cloud=aws]}
  d: {}
placements:
  primary: {numberOfClusters: 1}
  same: {affinity: {with: [placement: primary]}}
  other: {affinity: {awayFrom: [placement: primary]}}
  near: {affinity: {with: [{placement: primary, topologyKey: region}]}}
  far: {affinity: {awayFrom: [{placement: primary, topologyKey: region}]}}
  both: {affinity: {with: [{placement: primary, topologyKey: cloud, topologyKeyType: Claim}], awayFrom: [placement: primary]}}
expect: {primary: a, same: a, other: b c d, near: a b, far: c, both: c}
---
case: a missing placement has no clusters, and one in another namespace is missing
clusters: {a: {}}
bindings: [all, other/all]
placements:
  other/primary: {}
  with: {affinity: {with: [placement: primary]}}
  away: {affinity: {awayFrom: [placement: primary]}}
expect: {with: {message: "0 selected from 1 candidate: 1 is not with primary"}, away: a}
then:
- {placements: {primary: {}}, expect: {with: a, away: {message: "0 selected from 1 candidate: 1 is not away from primary"}}}
---
case: a chain follows its head, and each link is evaluated after the one that it names
clusters: {a: {labels: {region: east}}, b: {labels: {region: west}}, c: {labels: {region: east}}}
placements:
  primary: {numberOfClusters: 1, preferences: [labelSelector: {matchLabels: {region: west}}]}
  backup: {numberOfClusters: 1, affinity: {awayFrom: [{placement: primary, topologyKey: region}]}}
  agent: {affinity: {with: [placement: backup]}}
expect: {primary: b, backup: {events: ["DecisionCreate: Added a (the first decision)"]}, agent: {events: ["DecisionCreate: Added a (the first decision)"]}}
then:
- {clusters: {b: {taints: [drain:NoSelect]}, d: {labels: {region: north}}}, expect: {primary: a, backup: d, agent: d}}
- {clusters: {a: {labels: {region: north}}}, after: 5, expect: {primary: a, backup: c, agent: c}}
---
case: Balance doesn't count followers, direct or not
clusters: {a: {}, b: {}}
placements:
  leader: {numberOfClusters: 1, prioritizerPolicy: {mode: Exact, configurations: [scoreCoordinate: {builtIn: Balance}]}}
  second: {affinity: {with: [placement: leader]}}
  third: {affinity: {with: [placement: second]}}
then:
- {restart: true, expect: {leader: a, second: a, third: a}}
---
case: the members of a cycle are misconfigured and keep their clusters; one that only follows them is not
clusters: {a: {}}
placements: {p: {}, q: {affinity: {with: [placement: p]}}, r: {affinity: {with: [placement: q]}}}
then:
- placements: {p: {affinity: {awayFrom: [placement: q]}}, self: {affinity: {with: [placement: self]}}}
  expect:
    p: &cycle {decision: a, problem: "spec.affinity: is part of a cycle: the placements that it names lead back to this one"}
    q: *cycle
    r: {decision: a, problem: null}
    self: {misconfigured: True/Misconfigured}
- {placements: {q: null}, after: 5, expect: {p: {decision: a, problem: null}, r: ""}}
