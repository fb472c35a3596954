case: a key's holder is the only victim, although evicting another would have freed enough CPU
clusters: {a: {allocatable: {cpu: "8"}}}
placements:
  big: {priority: 1, resourceRequests: {cpu: "5"}}
  port: {priority: 2, resourceRequests: {cpu: "2"}, exclusiveKeys: [nodeport/30080]}
then:
- placements:
    p: {priority: 3, resourceRequests: {cpu: "3"}, exclusiveKeys: [nodeport/30080], preemptionPolicy: PreemptLowerPriority}
  expect:
    big: a
    port: {decision: "", events: ["Preempted: Preempted on a by p, which has a higher priority", "DecisionUpdate: Removed a (preempted)"]}
    p: {decision: a, events: ["Preempting: Preempting placements of lower priority on a: port", "DecisionCreate: Added a (has free capacity for it)"]}
---
case: no one is evicted in vain, by an equal, or by a placement that doesn't ask to
clusters: {a: {allocatable: {cpu: "4"}}}
placements: {low: {resourceRequests: {cpu: "2"}}, high: {priority: 5, resourceRequests: {cpu: "2"}}}
then:
- placements:
    vain: {priority: 5, resourceRequests: {cpu: "3"}, preemptionPolicy: PreemptLowerPriority}
    equal: {resourceRequests: {cpu: "1"}, preemptionPolicy: PreemptLowerPriority}
    polite: {priority: 9, resourceRequests: {cpu: "1"}}
    unmatched: {priority: 9, resourceRequests: {cpu: "1"}, preemptionPolicy: PreemptLowerPriority, affinity: {awayFrom: [placement: high]}}
  expect: {low: {decision: a, events: []}, high: a, vain: "", equal: "", polite: "", unmatched: ""}
---
case: of equal priorities, the youngest goes
clusters: {a: {allocatable: {cpu: "2"}}}
placements: {older: &one {resourceRequests: {cpu: "1"}}}
then:
- placements: {newer: *one}
- placements: {p: {priority: 1, resourceRequests: {cpu: "1"}, preemptionPolicy: PreemptLowerPriority}}
  expect: {older: a, newer: "", p: a}
---
case: the lowest victim priority comes first, then the fewest victims; without a number, one cluster is taken
clusters: {a: {set: a, allocatable: &two {cpu: "2"}}, b: {set: b, allocatable: *two}, c: {set: c, allocatable: *two}}
sets: {a: {}, b: {}, c: {}}
placements:
  on-a: {clusterSets: [a], priority: 2, resourceRequests: *two}
  on-b1: &small {clusterSets: [b], priority: 1, resourceRequests: {cpu: "1"}}
  on-b2: *small
  on-c: {clusterSets: [c], priority: 1, resourceRequests: *two}
then:
- {placements: {p: {priority: 3, resourceRequests: *two, preemptionPolicy: PreemptLowerPriority}}, expect: {p: c}}
- {placements: {p: {numberOfClusters: 2}}, expect: {p: b c, on-a: a}}
---
case: DoNotSchedule rules out a cheaper cluster
clusters: {a: {set: free, labels: {zone: one}}, b: {set: cheap, labels: {zone: one}}, c: {set: dear, labels: {zone: two}}}
sets: {free: {}, cheap: {}, dear: {}}
placements:
  cheap: {clusterSets: [cheap], exclusiveKeys: [dns]}
  dear: {clusterSets: [dear], exclusiveKeys: [dns], priority: 1}
then:
- placements:
    p:
      numberOfClusters: 2
      priority: 2
      exclusiveKeys: [dns]
      preemptionPolicy: PreemptLowerPriority
      spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule}]}
  expect: {p: a c, cheap: b, dear: ""}
---
case: a victim may preempt in its turn
clusters: {a: {set: a}, b: {set: b}}
sets: {a: {}, b: {}}
placements:
  middle: {numberOfClusters: 1, priority: 1, exclusiveKeys: [dns], preemptionPolicy: PreemptLowerPriority}
  low: {numberOfClusters: 1, exclusiveKeys: [dns]}
expect: {middle: a, low: b}
then:
- placements: {top: {clusterSets: [a], priority: 2, exclusiveKeys: [dns], preemptionPolicy: PreemptLowerPriority}}
  expect: {top: a, middle: b, low: ""}
---
case: a placement has the priority of its followers, so none of them evicts it
clusters: {a: {}}
placements: {leader: {exclusiveKeys: [dns]}}
then:
- placements:
    follower: {priority: 5, exclusiveKeys: [dns], preemptionPolicy: PreemptLowerPriority, affinity: {with: [placement: leader]}}
    third: {priority: 4, exclusiveKeys: [dns], preemptionPolicy: PreemptLowerPriority}
  expect: {leader: {decision: a, events: []}, follower: "", third: ""}
- {placements: {follower: null}, expect: {leader: "", third: a}}
---
case: by default no one is evicted from another namespace, and never one that is left alone
clusters: {a: {}}
bindings: [all, other/all]
placements: {other/far: {exclusiveKeys: [far]}, alone: {exclusiveKeys: [near]}}
then:
- placements:
    alone: {annotations: {cluster.open-cluster-management.io/experimental-scheduling-disable: "true"}}
    p: {priority: 1, exclusiveKeys: [far], preemptionPolicy: PreemptLowerPriority}
    q: {priority: 1, exclusiveKeys: [near], preemptionPolicy: PreemptLowerPriority}
  expect: {other/far: a, alone: a, p: "", q: ""}
---
case: across the hub, neither side's Event names the other
flags: {preemption: hub}
clusters: {a: {}}
bindings: [all, other/all]
placements: {other/far: {exclusiveKeys: [dns]}}
then:
- placements: {p: {priority: 1, exclusiveKeys: [dns], preemptionPolicy: PreemptLowerPriority}}
  expect:
    other/far: {events: ["Preempted: Preempted on a by a placement in another namespace, which has a higher priority", "DecisionUpdate: Removed a (preempted)"]}
    p: {events: ["Preempting: Preempting placements of lower priority on a: 1 in other namespaces", "DecisionCreate: Added a (has free capacity for it)"]}
---
case: preemption can be turned off
flags: {preemption: "off"}
clusters: {a: {}}
placements: {low: {exclusiveKeys: [dns]}}
then:
- {placements: {p: {priority: 1, exclusiveKeys: [dns], preemptionPolicy: PreemptLowerPriority}}, expect: {low: a, p: ""}}
---
case: a mended placement preempts with the priority of its spec, not that of its record
clusters: {a: {set: a}, b: {set: b}}
sets: {a: {}, b: {}}
placements:
  p: {clusterSets: [a], priority: 9, exclusiveKeys: [dns], preemptionPolicy: PreemptLowerPriority}
  q: {clusterSets: [b], priority: 5, exclusiveKeys: [dns]}
then:
- placements: {p: {numberOfClusters: -1}}
- {placements: {p: {numberOfClusters: 2, clusterSets: [a, b], priority: 1}}, expect: {p: a, q: {decision: b, events: []}}}
---
case: no one is evicted while a holder that can't be preempted is giving up the key elsewhere
clusters: {a: {set: a, allocatable: {cpu: "1"}}, b: {set: b}}
sets: {a: {}, b: {}}
placements:
  high: {clusterSets: [a], priority: 9, resourceRequests: {cpu: "1"}, exclusiveKeys: [dns]}
  low: {clusterSets: [b], exclusiveKeys: [dns]}
then:
- placements:
    high: {exclusiveKeys: null}
    p: {numberOfClusters: 1, priority: 5, exclusiveKeys: [dns], preemptionPolicy: PreemptLowerPriority}
  expect: {p: a, low: {decision: b, events: []}}
