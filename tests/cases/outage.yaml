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
