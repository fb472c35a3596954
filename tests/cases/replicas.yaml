case: shares follow the total at once, the weights after a wait, and a lost cluster at once
clusters: {a: {scores: {w: 3}}, b: {scores: {w: 2}}, c: {scores: {w: 1}}}
placements:
  p: {replicas: {total: 12, weight: "managedCluster.scores('load')[0].value"}}
expect:
  p: {reasons: {a: '{"replicas":6}', b: '{"replicas":4}', c: '{"replicas":2}'}, replicas: 12}
then:
- {at: 1, placements: {p: {replicas: {total: 13}}}, expect: {p: {shares: "a:7 b:4 c:2"}}}
- {at: 2, placements: {p: {replicas: {total: 14}}}, expect: {p: {shares: "a:7 b:5 c:2"}}}
- {at: 10, clusters: {c: {scores: {w: 2}}}, expect: {p: {shares: "a:7 b:5 c:2"}}}
- {at: 61, expect: {p: {shares: "a:7 b:5 c:2"}}}
- {at: 62, expect: {p: {shares: "a:6 b:4 c:4"}}}
- {at: 62, clusters: {a: null}, after: 5, expect: {p: {shares: "b:7 c:7", replicas: 14}}}
- placements: {p: {replicas: null}}
  expect: {p: {reasons: {b: "", c: ""}, replicas: null}}
---
case: a tie goes to the published share, also after a restart
clusters: {b: {}, c: {}}
placements:
  p: {replicas: {total: 4}}
then:
- {clusters: {a: {}}, expect: {p: {shares: "a:1 b:2 c:1"}}}
- {restart: true, expect: {p: {shares: "a:1 b:2 c:1"}}}
---
case: the minimum goes by weight, and max leaves some over
clusters: {a: {labels: {w: "0.0004"}}, b: {labels: {w: "0.0006"}}, c: {labels: {w: "-1"}}}
placements:
  few: {replicas: {total: 4, min: 2, weight: double(managedCluster.metadata.labels.w)}}
  many: {replicas: {total: 1000000000, weight: double(managedCluster.metadata.labels.w)}}
  capped: {replicas: {total: 9, max: "managedCluster.metadata.name == 'a' ? -1.0 : 2.9"}}
  zeros: {replicas: {total: 7, weight: "managedCluster.metadata.name == 'a' ? 1 : 0", max: "3"}}
  short: {numberOfClusters: 4, replicas: {total: 9, max: "1"}}
  none: {replicas: {total: 0}}
expect:
  few: {shares: "a:1 b:2 c:1"}
  many: {shares: "a:1 b:999999998 c:1"}
  capped:
    shares: "a:0 b:2 c:2"
    satisfied: False/NotAllReplicasScheduled
    message: "4 of 9 replicas scheduled: replicas.max allows no more on a, b, c"
  zeros: {shares: "a:3 b:2 c:2"}
  short: {satisfied: False/NotAllDecisionsScheduled}
  none: {shares: "a:0 b:0 c:0", satisfied: True/AllDecisionsScheduled}
---
case: on an error a cluster keeps its share, with one Warning
clusters: {a: {labels: {w: "3"}}, b: {labels: {w: "1"}}}
placements:
  p: {replicas: {total: 12, weight: int(managedCluster.metadata.labels.w)}}
expect: {p: {shares: "a:9 b:3"}}
then:
- clusters: {a: {labels: {w: many}}}
  expect:
    p:
      shares: "a:9 b:3"
      events: ['ExpressionFailed: spec.replicas.weight fails on a, where the last share stands: "many" is not an int']
- {placements: {p: {replicas: {total: 20}}}, expect: {p: {shares: "a:9 b:11", events: []}}}
- {clusters: {c: {}}, restart: true, expect: {p: {shares: "a:9 b:11 c:0"}}}
- {placements: {p: {replicas: {total: 5}}}, expect: {p: {shares: "a:3 b:2 c:0"}}}
---
case: values have their types, see the group, and outlast an error and a restart
clusters: {a: {labels: {zone: x}}, b: {labels: {zone: z}}}
placements:
  p:
    decisionStrategy:
      groupStrategy:
        decisionGroups: [{groupName: canary, groupClusterSelector: {labelSelector: {matchLabels: {zone: z}}}}]
    values:
    - {name: zone, expression: managedCluster.metadata.labels.zone + '"\n'}
    - {name: wave, expression: group.index}
    - {name: early, expression: group.name == 'canary'}
    - {name: big, expression: "9007199254740993"}
    - {name: list, expression: "[1]"}
expect:
  p:
    reasons:
      a: '{"big":9007199254740993,"early":false,"wave":1,"zone":"x\"\n"}'
      b: '{"big":9007199254740993,"early":true,"wave":0,"zone":"z\"\n"}'
then:
- clusters: {a: {labels: {zone: null}}, b: null}
  restart: true
  after: 5
  expect: {p: {reasons: {a: '{"big":9007199254740993,"early":false,"wave":0,"zone":"x\"\n"}'}}}
---
case: a value that would take the entry over 1 KiB is an error
clusters: {a: {labels: {v: x}}}
placements:
  p:
    values:
    - {name: long, expression: "managedCluster.metadata.labels.v.replace('w', 'wwwwwwwwww').replace('w', 'wwwwwwwwww').replace('w', 'wwwwwwwwww')"}
    - {name: small, expression: "1"}
then:
- clusters: {a: {labels: {v: wxxxxxxxxxxxxxxxxxxxx}}}
  expect:
    p:
      reasons: {a: '{"long":"x","small":1}'}
      events: ["ExpressionFailed: spec.values[0].expression fails on a, where the last value stands: the entry would be over 1 KiB"]
---
case: mistakes are misconfigurations, for which a higher total doesn't wait
clusters: {a: {}}
placements:
  p: {replicas: {total: 2}}
  reserved: {values: [{name: replicas, expression: "1"}]}
  twice: {values: [{name: v, expression: "1"}, {name: v, expression: "2"}]}
  negative: {replicas: {total: -1}}
expect:
  reserved: {problem: 'spec.values[0].name: "replicas" is a name that the controller writes itself'}
  twice: {problem: 'spec.values[1].name: "v" is given twice'}
  negative: {problem: "spec.replicas.total: must not be negative"}
then:
- placements: {p: {replicas: {total: 3, weight: group.index}}}
  expect: {p: {shares: "a:3", misconfigured: True/Misconfigured}}
---
case: waiting for its values costs a placement no turn at room
clusters: {a: {}}
placements:
  high: {priority: 1, exclusiveKeys: [k], values: [{name: v, expression: group.index}]}
  low: {exclusiveKeys: [k]}
expect: {high: a, low: ""}
---
case: a leaving cluster keeps its share on top of the total
clusters: {a: {labels: {env: prod}}, b: {labels: {env: prod}}}
placements:
  p:
    predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {env: prod}}}}]
    moves: {overlap: 5m}
    replicas: {total: 6}
    values: [{name: env, expression: managedCluster.metadata.labels.env}]
then:
- clusters: {a: {labels: {env: test}}}
  after: 5
  expect:
    p: {reasons: {a: '{"env":"prod","leaving":true,"replicas":3}', b: '{"env":"prod","replicas":6}'}, replicas: 6}
- {restart: true, expect: {p: {shares: "(a:3) b:6"}}}
- {clusters: {a: {labels: {env: prod}}}, expect: {p: {shares: "a:3 b:3"}}}
- {clusters: {b: {labels: {env: test}}}, after: 5, expect: {p: {shares: "a:6 (b:3)"}}}
- {at: 600, expect: {p: {shares: "a:6"}}}
---
case: under a freeze, shares only grow and values wait
clusters: {a: {labels: {w: "1"}}, b: {labels: {w: "1"}}, c: {labels: {w: "1"}}}
placements:
  p:
    moves: {freeze: true}
    replicas: {total: 6, weight: int(managedCluster.metadata.labels.w)}
    values: [{name: w, expression: managedCluster.metadata.labels.w}]
expect: {p: {shares: "a:2 b:2 c:2"}}
then:
- {at: 100, clusters: {a: {labels: {w: "9"}}}, expect: {p: {shares: "a:2 b:2 c:2", held: True/Frozen}}}
- {at: 200, placements: {p: {replicas: {total: 8}}}, expect: {p: {shares: "a:4 b:2 c:2"}}}
- {at: 300, placements: {p: {replicas: {total: 3}}}, restart: true, expect: {p: {shares: "a:4 b:2 c:2"}}}
- clusters: {c: null}
  after: 5
  expect: {p: {reasons: {a: '{"replicas":6,"w":"1"}', b: '{"replicas":2,"w":"1"}'}}}
- placements: {p: {moves: null}}
  expect: {p: {reasons: {a: '{"replicas":2,"w":"9"}', b: '{"replicas":1,"w":"1"}'}}}
---
case: a placement that takes every cluster leaves a drained one if the others can take its replicas
clusters: {a: {}, b: {}, c: {}}
placements:
  fits: {replicas: {total: 6, max: "3"}}
  full: {replicas: {total: 7, max: "3"}}
  overlaps: {replicas: {total: 6}, moves: {overlap: 5m}}
  sticky: {replicas: {total: 6}, sticky: true}
  daemon: {}
then:
- clusters: {a: {taints: ["placewright/drain:NoSelectIfNew"]}}
- expect:
    fits: {shares: "(a:2) b:3 c:3"}
    full: {shares: "a:3 b:2 c:2", held: null}
    overlaps: {shares: "(a:2) b:3 c:3"}
    sticky: {shares: "a:2 b:2 c:2", held: True/DrainBlocked}
    daemon: a b c
- clusters: {d: {}}
  placements: {sticky: {annotations: {placewright/rebalance: "1"}}}
  restart: true
- at: 900
  expect: {fits: b c d, full: {shares: "b:2 c:2 d:3"}, overlaps: b c d, sticky: b c d, daemon: a b c d}
---
case: objects that come back without their reasons get them, also under a freeze
clusters: {a: {}, b: {}}
decisions: {p-decision-1: {clusters: [a, b]}}
placements:
  p: {moves: {freeze: true}, replicas: {total: 4}}
expect: {p: {shares: "a:2 b:2"}}
