case: order and scores; Steady, Spread and the default Balance are not published
clusters: {a: {scores: {free: 0}, labels: {zone: one}}, b: {scores: {free: 30}}, c: {scores: {free: 30}}}
placements:
  plain: {prioritizerPolicy: &free {configurations: [scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}, scoreCoordinate: {builtIn: Steady}, scoreCoordinate: {builtIn: Spread}]}}
  by-score: {prioritizerPolicy: *free, sortBy: Score, spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label}]}}
  shown: {prioritizerPolicy: *free, sortBy: Name, publishScores: true}
  overlaid: {prioritizerPolicy: *free, sortBy: Score, annotations: {placewright/spec: 'sortBy: ""'}}
expect: {plain: a b c, by-score: b=30 c=30 a=0, shown: a=0 b=30 c=30, overlaid: a b c}
then:
- {clusters: {a: {scores: {free: 31}}}, expect: {by-score: a=31 b=30 c=30, shown: a=31 b=30 c=30}}
---
case: the flag publishes scores unless the placement says otherwise
flags: {publish-scores: "true"}
clusters: {a: {}}
placements: {p: {}, q: {publishScores: false}}
expect: {p: a=0, q: a}
---
case: named groups take their clusters in order, and empty ones leave no gap
clusters: {a: {}, b: {labels: {ring: canary}, claims: [cloud=aws]}, c: {copies: 3, claims: [cloud=aws]}, d: {}}
placements:
  p:
    decisionStrategy:
      groupStrategy:
        clustersPerDecisionGroup: 2
        decisionGroups:
        - {groupName: none, groupClusterSelector: {labelSelector: {matchLabels: {ring: other}}}}
        - {groupName: canary, groupClusterSelector: {labelSelector: {matchLabels: {ring: canary}}}}
        - {groupName: aws, groupClusterSelector: {claimSelector: {matchExpressions: [{key: cloud, operator: Exists}]}}}
expect: {p: "canary: b | aws: c1 c2 | aws: c3 | a d"}
then:
- {clusters: {b: {labels: null}}, expect: {p: "aws: b c1 | aws: c2 c3 | a d"}}
- {clusters: {a: null, b: null, c: null, d: null}, after: 5, expect: {p: {decision: "", objects: [0]}}}
---
case: a group is put in order before it is cut
clusters: {a: {scores: {free: 1}}, b: {scores: {free: 2}}, c: {scores: {free: 3}}}
placements:
  p:
    sortBy: Score
    prioritizerPolicy: {configurations: [scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}]}
    decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 2}}
expect: {p: c=3 b=2 | a=1}
---
case: group sizes, and objects of at most 100
clusters: {c: {copies: 250}}
placements:
  whole: {}
  number: {decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 120}}}
  below-one: {decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 0}}}
  rounded-up: {numberOfClusters: 10, decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 25%}}}
  # In floating point, 28 ÷ 100 × 25 is a little over 7.
  in-floats: {numberOfClusters: 25, decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 28%}}}
expect:
  whole: {objects: [100, 100, 50]}
  number: {objects: [100, 20, 100, 20, 10]}
  below-one: {objects: [100, 100, 50]}
  rounded-up: {objects: [3, 3, 3, 1]}
  in-floats: {objects: [8, 8, 8, 1]}
then:
- {placements: {whole: {numberOfClusters: 100}}, expect: {whole: {objects: [100]}}}
---
case: an object with the placement's name and no owner is adopted, and is its published decision
clusters: {a: {}, b: {}, c: {}}
decisions: {p-decision-1: {clusters: [b]}, p-decision-7: {clusters: [c]}}
placements: {p: {numberOfClusters: 2}}
expect: {p: {decision: b c, objects: [2]}}
---
case: another's edit is undone, and doesn't count as published
clusters: {a: {}, b: {}}
placements: {p: {numberOfClusters: 1, sticky: true}}
expect: {p: a}
then:
- decisions: {p-decision-1: {clusters: [b]}}
  restartDiffers: a new controller takes the objects for the published decision
- expect: {p: a}
