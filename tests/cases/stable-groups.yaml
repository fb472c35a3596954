case: scores change the order within a wave, and a rebalance cuts anew
clusters: {a: {scores: {x: 20}}, b: {scores: {x: 10}}, c: {scores: {x: 2}}, d: {scores: {x: 1}}}
placements:
  p:
    stableGroups: true
    sortBy: Score
    decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 2}}
    prioritizerPolicy:
      mode: Exact
      configurations: [{scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: x}}}]
expect: {p: a=20 b=10 | c=2 d=1}
then:
- clusters: {c: {scores: {x: 80}}, d: {scores: {x: 90}}}
  at: 120
  restart: true
  expect: {p: a=20 b=10 | d=90 c=80}
- placements: {p: {annotations: {placewright/rebalance: "1"}}}
  expect: {p: d=90 c=80 | a=20 b=10}
---
case: an empty group stays unless it is the last, and a newcomer joins the last with room
flags: {stable-groups: "true"}
clusters: {a: {}, b: {}, d: {}, e: {}, f: {}, g: {}, h: {}}
placements:
  p: {decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 2}}}
expect: {p: a b | d e | f g | h}
then:
- clusters: {a: null, d: null, e: null, h: null}
  after: 5
  expect: {p: "b |  | f g"}
- clusters: {z: {}}
  restart: true
  expect: {p: b | z | f g}
- clusters: {a: {}, h: {}, i: {}}
  expect: {p: b h | a z | f g | i}
- placements: {p: {stableGroups: false}}
  expect: {p: a b | f g | h i | z}
---
case: only a new strategy cuts anew, also if it came while no controller ran
clusters: {a: {}, b: {}, c: {}, d: {}, e: {}}
placements:
  p: {stableGroups: true, decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 2}}}
then:
- clusters: {a: null}
  placements: {p: {sticky: true}}
  restart: true
  after: 5
  expect: {p: b | c d | e}
- placements: {p: {decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 50%}}}}
  restart: true
  expect: {p: b c | d e}
- placements: {p: {decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 3}}}}
  expect: {p: b c d | e}
---
case: a named group that appears cuts anew, and one that grows does not
clusters: {a: {}, b: {}, c: {}, d: {}, e: {}, f: {}}
placements:
  p:
    stableGroups: true
    decisionStrategy:
      groupStrategy:
        clustersPerDecisionGroup: 2
        decisionGroups: [{groupName: canary, groupClusterSelector: {labelSelector: {matchLabels: {env: test}}}}]
then:
- clusters: {a: {labels: {env: test}}}
  expect: {p: "canary: a | b c | d e | f"}
- clusters: {b: {labels: {env: test}}, d: {labels: {env: test}}}
  expect: {p: "canary: a b | canary: d | c | e | f"}
- clusters: {a: null, b: null, d: null}
  restart: true
  after: 5
  expect: {p: "canary:  | canary:  | c | e | f"}
---
case: a misconfiguration keeps the groups
clusters: {a: {}, b: {}, c: {}}
placements:
  p: {stableGroups: true, decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 1}}}
then:
- placements: {p: {annotations: {placewright/spec: "nonsense: 1"}}}
  clusters: {a: null}
  after: 5
  expect: {p: " | b | c"}
- placements: {p: {annotations: null}}
  restart: true
  expect: {p: " | b | c"}
---
case: preemption keeps the victim's groups
clusters: {a: {}, b: {}, c: {}}
placements:
  low: {stableGroups: true, exclusiveKeys: [k], decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 1}}}
then:
- placements:
    high: {numberOfClusters: 1, exclusiveKeys: [k], priority: 1, preemptionPolicy: PreemptLowerPriority}
  expect: {high: a, low: " | b | c"}
