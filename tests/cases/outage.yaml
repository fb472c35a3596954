case: without a grace, an unreachable cluster is dropped at once
clusters: {a: {}, b: {}}
placements: {p: {}}
then:
- {at: 10, clusters: {a: {taints: [unreachable:NoSelect@10]}}, expect: {p: b}}
---
case: during the grace an unreachable cluster stays, even without its score, but is not gained
flags: {unreachable-grace: 3m}
clusters: {a: {scores: {free: 1}, validUntil: 20}, b: {scores: {free: 1}}}
placements:
  p: {}
  scored: {requireScores: true, tolerations: [{operator: Exists}], prioritizerPolicy: {configurations: [scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}]}}
then:
- {at: 10, clusters: {a: {taints: [unreachable:NoSelect@10]}}, placements: {new: {}}, expect: {p: a b, new: b}}
- {at: 189, expect: {p: a b, scored: a b}}
- {at: 190, expect: {p: b, scored: b}}
---
case: the brake holds while most clusters are unreachable, and for three minutes after
clusters: {a: {copies: 4, scores: {free: 1}}, b: {scores: {free: 1}}, c: {copies: 4, scores: {free: 1}, validUntil: 20}}
placements:
  p: {}
  scored: {requireScores: true, prioritizerPolicy: {configurations: [scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: free}}]}}
then:
- at: 10  # 5 of 9 is 55.6%
  clusters: {a: {taints: [unreachable:NoSelect@10]}, b: {taints: [unreachable:NoSelect@10]}}
  placements: {new: {}}
  expect: {p: &every a1 a2 a3 a4 b c1 c2 c3 c4, new: c1 c2 c3 c4}
- {at: 1000, clusters: {a: {taints: []}}, expect: {p: *every, scored: *every}}
- {at: 1179, expect: {p: *every, scored: *every}}
- {at: 1180, expect: {p: a1 a2 a3 a4 c1 c2 c3 c4, scored: a1 a2 a3 a4}}
---
case: four unreachable clusters are no outage
clusters: {a: {copies: 4}}
placements: {p: {}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, expect: {p: ""}}
---
case: exactly the threshold is no outage
flags: {outage-threshold: "50"}
clusters: {a: {copies: 5}, b: {copies: 5}}
placements: {p: {}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, expect: {p: b1 b2 b3 b4 b5}}
---
case: a threshold of 100 turns the brake off
flags: {outage-threshold: "100"}
clusters: {a: {copies: 6}}
placements: {p: {}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, expect: {p: ""}}
---
case: the brake spares no cluster from another taint
clusters: {a: {copies: 5}, b: {}}
placements: {p: {}}
then:
- clusters: {a: {taints: [unreachable:NoSelect@60]}, b: {taints: [unreachable:NoSelect@60, drain:NoSelect]}}
  expect: {p: a1 a2 a3 a4 a5}
---
case: a controller that finds five unreachable clusters in decisions starts with the recovery time
clusters: {a: {copies: 5}, b: {copies: 5}}
placements: {p: {}}
then:
- {at: 10, restart: true, clusters: {a: {taints: [unreachable:NoSelect@0]}}, expect: {p: {objects: [10]}}}
- {at: 189, expect: {p: {objects: [10]}}}
- {at: 190, expect: {p: b1 b2 b3 b4 b5}}
---
case: clusters that never joined, or died long ago, don't turn the brake on
clusters:
  asking: {copies: 5, accepted: false, taints: [unreachable:NoSelect@0]}
  joining: {copies: 5, conditions: [HubAcceptedManagedCluster], taints: [unreachable:NoSelect@0]}
  dead: {copies: 5, taints: [unreachable:NoSelect@-3601]}
  main: {}
  spare: {}
placements:
  p: {numberOfClusters: 1}
  tolerant: {tolerations: [{operator: Exists}]}
expect: {p: main}
then:
- {clusters: {main: {taints: [unreachable:NoSelect@60]}}, expect: {p: spare}}
---
case: nor do they hide an outage of the rest
clusters: {a: {copies: 5}, asking: {copies: 9, accepted: false, taints: [new:NoSelect]}}
placements: {p: {}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, expect: {p: a1 a2 a3 a4 a5}}
---
case: neither the brake nor a grace keeps a cluster that the hub doesn't accept
flags: {unreachable-grace: 3m}
clusters: {a: {copies: 5}, b: {accepted: false}, c: {accepted: false}}
placements: {p: {}}
then:
- {clusters: {b: {taints: [unreachable:NoSelect@60]}}, expect: {p: a1 a2 a3 a4 a5 c}}
- {clusters: {a: {taints: [unreachable:NoSelect@120]}, c: {taints: [unreachable:NoSelect@120]}}}
- {at: 1000, expect: {p: a1 a2 a3 a4 a5}}
---
case: no cluster drops out by age while the brake is on, and none that was dead before comes in
clusters:
  a: {}
  b: {copies: 4, taints: [idle:NoSelect]}
  dead: {copies: 9, taints: [unreachable:NoSelect@-9000]}
placements: {p: {}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}, b: {taints: [unreachable:NoSelect@60]}}}
- {at: 9000, clusters: {c: {}}}
- {at: 10000, clusters: {b: {taints: []}}, expect: {p: a b1 b2 b3 b4 c}}
- {at: 10180, expect: {p: b1 b2 b3 b4 c}}
---
case: after a restore or a long outage, pending and old clusters count while decisions have them
clusters: {a: {copies: 3}, b: {copies: 3}, c: {}}
placements: {p: {}}
then:
- at: 9000
  restart: true
  clusters:
    a: {taints: [unreachable:NoSelect@0]}
    b: {conditions: [HubAcceptedManagedCluster], taints: [unreachable:NoSelect@9000]}
- {at: 20000, expect: {p: a1 a2 a3 b1 b2 b3 c}}
---
case: a misconfigured placement's unreachable clusters start no recovery, whether or not its status says so
clusters: {a: {copies: 5, labels: {old: "y"}}, b: {}, c: {}}
placements:
  p: {numberOfClusters: 1, predicates: [requiredClusterSelector: {labelSelector: {matchExpressions: [{key: old, operator: DoesNotExist}]}}]}
  typo: {predicates: [requiredClusterSelector: {labelSelector: {matchLabels: {old: "y"}}}]}
expect: {p: b}
then:
- at: 9000
  restart: true
  clusters: {a: {taints: [unreachable:NoSelect@0]}, b: {taints: [unreachable:NoSelect@9000]}}
  placements: {typo: {predicates: [requiredClusterSelector: {celSelector: {celExpressions: [managedClutser.x]}}]}}
  expect: {p: c, typo: a1 a2 a3 a4 a5}
- {at: 9001, restart: true, clusters: {b: {taints: []}, c: {taints: [unreachable:NoSelect@9001]}}, expect: {p: b}}
