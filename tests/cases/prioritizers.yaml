case: equal totals go by name, as bytes
clusters: {c2: {}, c10: {}, c-3: {}, d: {}}
placements: {p: {numberOfClusters: 2}}
expect: {p: c-3 c10}
---
case: Balance counts every other decision, against the highest count of any name
clusters: {a: {}, b: {}, c: {}, d: {}}
decisions:
  other/one: {clusters: [a, b, c, gone]}
  other/two: {clusters: [a, b, gone]}
  three: {clusters: [a, gone]}
  four: {clusters: [gone]}
placements:
  p: {sortBy: Score, prioritizerPolicy: {configurations: [scoreCoordinate: {builtIn: Balance}]}}
expect: {p: d=100 c=50 b=0 a=-50}
then:
- decisions: {four: null}  # 2 × trunc(100 × (0.5 − 1 ÷ 3)) = 32; its own decision doesn't count
  at: 100
  restart: true
  expect: {p: d=100 c=32 b=-32 a=-100}
---
case: the allocatable prioritizers scale between the eligible clusters that report both figures
clusters:
  a: {allocatable: {cpu: "2", memory: 1Gi}}
  b: {allocatable: {cpu: 4000m, memory: 1024Mi}}
  c: {allocatable: {cpu: "8"}}
  d: {allocatable: {cpu: "100"}, capacity: {}}
  e: {allocatable: {cpu: "100"}, taints: [drain:NoSelect]}
placements:
  cpu: {sortBy: Score, prioritizerPolicy: {configurations: [scoreCoordinate: {builtIn: ResourceAllocatableCPU}]}}
  memory: {sortBy: Score, prioritizerPolicy: {configurations: [scoreCoordinate: {builtIn: ResourceAllocatableMemory}]}}
expect: {cpu: c=100 d=0 b=-33 a=-100, memory: a=100 b=100 c=0 d=0}
then:
- {clusters: {c: null}, after: 5, expect: {cpu: b=100 d=0 a=-100}}
---
case: the last entry for a built-in counts, AddOn entries add up, and weight 0 hides a wrong name
clusters: {a: {allocatable: {cpu: "1"}, scores: {free: 10}}, b: {allocatable: {cpu: "2"}, scores: {free: -20}}}
placements:
  p:
    publishScores: true
    prioritizerPolicy:
      configurations:
      - {scoreCoordinate: {builtIn: ResourceAllocatableCPU}, weight: 5}
      - {scoreCoordinate: {builtIn: ResourceAllocatableCPU}, weight: -1}
      - {scoreCoordinate: &free {type: AddOn, addOn: {resourceName: load, scoreName: free}}, weight: 2}
      - {scoreCoordinate: *free}
      - {scoreCoordinate: {builtIn: Nonsense}, weight: 0}
expect: {p: a=130 b=-160}
---
case: without a grace, an add-on score counts as 0 from the moment that it expires
flags: {unreachable-grace: 0s}
clusters: {a: {scores: {free: 90}, validUntil: 100}, b: {scores: {free: 10}}, c: {}}
placements:
  p: {numberOfClusters: 1, prioritizerPolicy: {mode: Exact, configurations: [scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}]}}
then:
- {at: 99, expect: {p: a}}
- {at: 100, expect: {p: b}}
---
case: a score expression is truncated, clamped, weighted, and 0 on an error
clusters: {a: {labels: {x: "12.9"}}, b: {labels: {x: "-7.9"}}, c: {labels: {x: "500"}}, d: {}}
placements:
  p: {sortBy: Score, scoreExpressions: [{name: x, expression: double(managedCluster.metadata.labels.x), weight: -2}]}
expect: {p: b=14 d=0 a=-24 c=-200}
---
case: Steady is worth 100, and mode Exact goes without it
clusters: {a: {scores: {free: -50}}, b: {scores: {free: 0}}}
placements:
  steady: {numberOfClusters: 1, prioritizerPolicy: {configurations: &free [{scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}, weight: 2}, {scoreCoordinate: {builtIn: Balance}, weight: 0}]}}
  exact: {numberOfClusters: 1, prioritizerPolicy: {mode: Exact, configurations: *free}}
expect: {steady: b, exact: b}
then:
- {clusters: {a: {scores: {free: 49}}}, expect: {steady: b, exact: a}}
- {clusters: {a: {scores: {free: 100}}, b: {scores: {free: -1}}}, expect: {steady: a}}
---
case: a burst of placements spreads evenly
clusters: {a: {}, b: {}, c: {}}
placements: {p1: &one {numberOfClusters: 1}, p2: *one, p3: *one, p4: *one, p5: *one}
expect: {p1: a, p2: b, p3: c, p4: a, p5: b}
---
case: the default Balance places, but moves nothing until a rebalance
clusters: {b: {}}
decisions: {other: {clusters: [b]}}
placements: {p: {numberOfClusters: 1}}
then:
- {clusters: {a: {}}, expect: {p: b}}
- {restart: true, expect: {p: b}}
- {placements: {p: {annotations: {placewright/rebalance: "1"}}}, expect: {p: a}}
- decisions: {other: {clusters: [a]}}
  restart: true  # the value 1 has been handled
  expect: {p: a}
- {placements: {p: {annotations: {placewright/rebalance: "2"}}}, expect: {p: b}}
---
case: a listed Balance moves a placement, but its own change starts no evaluation
clusters: {a: {}, b: {}, hidden: {taints: [drain:NoSelect]}}
placements:
  p: {numberOfClusters: 1, prioritizerPolicy: {configurations: [scoreCoordinate: {builtIn: Balance}]}}
expect: {p: a}
then:
- {decisions: {other: {clusters: [a]}}, expect: {p: a}}
- {clusters: {a: {labels: {unread: x}}, hidden: null}, expect: {p: a}}
- {sets: {all: {selectorType: LabelSelector, labelSelector: {}}, empty: {}}, bindings: [all], expect: {p: a}}
- {restart: true, expect: {p: b}}
---
case: a new score wins with the help of a listed Balance
clusters: {a: {scores: {free: 100}}, b: {scores: {free: -100}}}
decisions: {other: {clusters: [a]}}
placements:
  p: {numberOfClusters: 1, prioritizerPolicy: {mode: Exact, configurations: [scoreCoordinate: {builtIn: Balance}, scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}]}}
expect: {p: a}
then:
- {clusters: {b: {scores: {free: -99}}}, expect: {p: b}}
---
case: two changes that are each harmless add up
clusters: {a: {scores: {free: 100}}, b: {scores: {free: -100}}}
placements:
  p: {numberOfClusters: 1, prioritizerPolicy: {mode: Exact, configurations: [scoreCoordinate: {builtIn: Balance}, scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}]}}
then:
- {clusters: {a: {scores: {free: 10}}}, expect: {p: a}}
- {clusters: {b: {scores: {free: 20}}}, expect: {p: b}}
---
case: MostAllocated packs and LeastAllocated spreads, by the mean share of what is requested, and neither moves for it
clusters:
  a: {allocatable: {cpu: 10, gpu: 4}}
  b: {allocatable: {cpu: 10, gpu: 4}, labels: {used: "y"}}
placements:
  holder: {resourceRequests: {cpu: 1, gpu: 2}, predicates: [requiredClusterSelector: {labelSelector: {matchLabels: {used: "y"}}}]}
then:
- placements:
    most: {numberOfClusters: 1, resourceRequests: {cpu: 1, gpu: 1}, publishScores: true, prioritizerPolicy: &most {mode: Exact, configurations: [scoreCoordinate: {builtIn: MostAllocated}]}}
    none: {publishScores: true, prioritizerPolicy: *most}
  expect: {most: b=-40, none: a=0 b=0}  # the mean of 0.1 and 0.5
- placements:
    least: {resourceRequests: {cpu: 1}, publishScores: true, prioritizerPolicy: {configurations: [scoreCoordinate: {builtIn: LeastAllocated}]}}
  expect: {least: a=100 b=60}
- {placements: {holder: null}, expect: {most: b=-40, least: a=100 b=60}}
