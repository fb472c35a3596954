case: a drain goes to a cluster that holds every replica, or nowhere
clusters: {big: {labels: {slots: "20"}}}
placements:
  p: {numberOfClusters: 1, replicas: {total: 12, max: int(managedCluster.metadata.labels.slots)}}
then:
- clusters: {big: {taints: ["placewright/drain=600:NoSelectIfNew"]}, small: {labels: {slots: "2"}}}
  after: 5
  expect: {p: {shares: "big:12", held: True/DrainBlocked}}
- {clusters: {wide: {labels: {slots: "12"}}}, after: 5, expect: {p: {shares: "wide:12"}}}
---
case: no tier takes over for fewer replicas
clusters: {far: {labels: {slots: "20"}}}
placements:
  one:
    numberOfClusters: 1
    preferences: [{labelSelector: {matchLabels: {site: near}}}]
    replicas: {total: 12, max: int(managedCluster.metadata.labels.slots)}
  all:
    preferences: [{labelSelector: {matchLabels: {site: near}}}]
    replicas: {total: 12, max: int(managedCluster.metadata.labels.slots)}
then:
- {clusters: {near: {labels: {site: near, slots: "5"}}}, expect: {one: {shares: "far:12"}, all: {shares: "far:12"}}}
- {clusters: {near: {labels: {slots: "12"}}}, expect: {one: {shares: "near:12"}, all: {shares: "near:12"}}}
---
case: a drain doesn't move onto a dead cluster that is tolerated
clusters: {main: {}}
placements:
  p: {numberOfClusters: 1, tolerations: [{key: cluster.open-cluster-management.io/unreachable, operator: Exists}]}
then:
- clusters: {main: {taints: ["placewright/drain=600:NoSelectIfNew"]}, spare: {taints: ["unreachable:NoSelect@0"]}}
  after: 5
  expect: {p: {decision: main, held: True/DrainBlocked}}
---
case: remainders go where other placements have fewest replicas, and then stay
clusters: {a: {}, b: {}, c: {}}
placements: {p: {replicas: {total: 1}}, q: {replicas: {total: 1}}, r: {replicas: {total: 4}}}
expect: {p: {shares: "a:1 b:0 c:0"}, q: {shares: "a:0 b:1 c:0"}, r: {shares: "a:1 b:1 c:2"}}
then:
- {placements: {p: null}, restart: true, expect: {q: {shares: "a:0 b:1 c:0"}, r: {shares: "a:1 b:1 c:2"}}}
---
case: a few replicas keep the spread
clusters: {a: {copies: 3, labels: {zone: a}}, b: {copies: 3, labels: {zone: b}}}
placements:
  p: {spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label}]}, replicas: {total: 12}}
then:
- {placements: {p: {replicas: {total: 8}}}, expect: {p: {shares: "a1:2 a2:1 a3:1 b1:2 b2:1 b3:1"}}}
- {placements: {p: {replicas: {total: 2}}}, expect: {p: {shares: "a1:1 a2:0 a3:0 b1:1 b2:0 b3:0"}}}
---
case: a lower number keeps a strict spread, against a preference
clusters: {a: {copies: 2, labels: {zone: a}}, b: {copies: 2, labels: {zone: b}}}
placements:
  p:
    numberOfClusters: 4
    preferences: [{labelSelector: {matchLabels: {zone: a}}}]
    spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule}]}
then:
- {placements: {p: {numberOfClusters: 2}}, expect: {p: a1 b1}}
---
case: a region keeps its part when it loses a cluster, and passes on what it can't take
clusters: {e: {copies: 2, labels: {region: east, slots: "100"}}, w: {labels: {region: west, slots: "100"}}}
placements:
  p:
    replicas: {total: 100, max: int(managedCluster.metadata.labels.slots), by: {topologyKey: region, weights: {east: 70, west: 30}}}
  few: {replicas: {total: 2, by: {topologyKey: region}}}
  negative: {replicas: {total: 2, by: {topologyKey: region, weights: {east: -1}}}}
expect:
  p: {shares: "e1:35 e2:35 w:30"}
  few: {shares: "e1:1 e2:0 w:1"}
  negative: {problem: 'spec.replicas.by.weights["east"]: must not be negative'}
then:
- {clusters: {e: {copies: 1}}, after: 5, expect: {p: {shares: "e1:70 w:30"}}}
- {at: 200, clusters: {e: {labels: {slots: "50"}}}, expect: {p: {shares: "e1:50 w:50"}}}
- {at: 300, clusters: {e: {labels: {region: west}}}, placements: {p: {replicas: {total: 10}}}, expect: {p: {shares: "e1:5 w:5"}}}
---
case: what was just picked is exchanged for a cluster that holds the replicas, within its tier and the skew
clusters:
  a: {labels: {zone: x}, allocatable: {cpu: 5}}
  b: {labels: {zone: z}, allocatable: {cpu: 6}}
  c: {labels: {zone: z}, allocatable: {cpu: 100}}
placements:
  one: {numberOfClusters: 1, replicas: {total: 10, requests: {cpu: 1}}}
  spread:
    numberOfClusters: 2
    spreadPolicy: {spreadConstraints: [{topologyKey: zone, topologyKeyType: Label, whenUnsatisfiable: DoNotSchedule}]}
    replicas: {total: 20, requests: {cpu: 1}}
  tiered:
    numberOfClusters: 1
    preferences: [{labelSelector: {matchLabels: {zone: x}}}]
    replicas: {total: 10, max: "managedCluster.metadata.name == 'a' ? 4 : 50"}
expect:
  one: {shares: "c:10"}
  spread: {shares: "a:5 c:15"}
  tiered: {shares: "a:4", message: "4 of 10 replicas scheduled: replicas.max allows no more on a"}
---
case: replicas hold room, wait for it in their order, and lose none when it shrinks
clusters: {a: {allocatable: {cpu: 10}}}
placements:
  first: {priority: 2, resourceRequests: {cpu: 2}, replicas: {total: 3, requests: {cpu: 2}}}
  second: {priority: 1, replicas: {total: 6, requests: {cpu: 1}}}
  third: {replicas: {total: 6, requests: {cpu: 1}}}
expect:
  first: {shares: "a:3"}
  second: {shares: "a:2", satisfied: False/NotAllReplicasScheduled, message: "2 of 6 replicas scheduled: no more cpu is free on a"}
  third: {shares: "a:0"}
then:
- {at: 2, placements: {first: {replicas: {total: 0}}}, expect: {second: {shares: "a:6"}, third: {shares: "a:2"}}}
- {clusters: {a: {allocatable: {cpu: 4}}}, restart: true, expect: {second: {shares: "a:6"}, third: {shares: "a:2"}}}
---
case: a higher request for each replica waits until all that it has fit
clusters: {a: {allocatable: {cpu: 10}}, b: {allocatable: {cpu: 10}}}
placements:
  p: {replicas: {total: 10, requests: {cpu: 1}}}
then:
- {placements: {p: {replicas: {requests: {cpu: 3}}}}, expect: {p: {shares: "a:5 b:5", held: True/RequestsNotGranted}}}
- {clusters: {b: {allocatable: {cpu: 21}}}, expect: {p: {shares: "a:3 b:7", held: False/NotHeld}}}
---
case: the quota lowers the total, takes nothing away, and lets a lost share be replaced
flags: {tenants: "default: {quota: {cpu: 12}}"}
clusters: {a: {allocatable: {cpu: 64}}, b: {allocatable: {cpu: 64}}}
placements:
  p: {replicas: {total: 400, requests: {cpu: 2}}}
expect:
  p: {shares: "a:3 b:3", message: "6 of 400 replicas scheduled: the namespace's quota of 12 cpu doesn't allow 2 more"}
then:
- {flags: {tenants: "default: {quota: {cpu: 2}}"}, expect: {p: {shares: "a:3 b:3"}}}
- {clusters: {a: {taints: ["gone:NoSelect"]}}, expect: {p: {shares: "b:6"}}}
---
case: replicas overflow in order, to later tiers too, and come back
clusters: {own: {labels: {site: own}}, r: {copies: 3}}
placements:
  tier: {preferences: [{labelSelector: {matchLabels: {site: own}}}], replicas: {total: 8, max: "10", overflow: 2}}
then:
- placements: {tier: {replicas: {total: 12}}}
  expect: {tier: {shares: "own:10 r1:2", events: ["DecisionUpdate: Added r1 (takes replicas that the others can't hold)"]}}
- {placements: {tier: {replicas: {total: 35}}}, restart: true, expect: {tier: {shares: "own:10 r1:10 r2:10", replicas: 30}}}
- {placements: {tier: {replicas: {total: 15}}}, expect: {tier: {shares: "own:10 r1:5"}}}
- placements: {tier: {replicas: {total: 8}}}
  expect: {tier: {shares: "own:8", events: ["DecisionUpdate: Removed r1 (the other clusters can hold its replicas)"]}}
---
case: the first cluster stays the first, whatever the names of its overflow
clusters: {z: {}}
placements:
  p: {numberOfClusters: 1, replicas: {total: 8, max: "10", overflow: 2}}
then:
- {clusters: {a: {}, b: {}}, placements: {p: {replicas: {total: 25}}}, expect: {p: {shares: "a:10 b:5 z:10"}}}
- {placements: {p: {replicas: {total: 8}}}, restart: true, expect: {p: {shares: "z:8"}}}
---
case: a dead or cordoned cluster gets more only if no other can, and a dead one loses first
clusters: {cordoned: {}, dead: {}, well: {}}
placements:
  p: {tolerations: [{key: cluster.open-cluster-management.io/unreachable, operator: Exists}], replicas: {total: 6, max: "7"}}
then:
- clusters: {cordoned: {taints: ["placewright/cordon:NoSelectIfNew"]}, dead: {taints: ["unreachable:NoSelect@60"]}}
  expect: {p: {shares: "cordoned:2 dead:2 well:2"}}
- {placements: {p: {replicas: {total: 10}}}, expect: {p: {shares: "cordoned:2 dead:2 well:6"}}}
- {placements: {p: {replicas: {total: 17}}}, expect: {p: {shares: "cordoned:7 dead:3 well:7"}}}
- {placements: {p: {replicas: {total: 13}}}, expect: {p: {shares: "cordoned:7 dead:0 well:6"}}}
---
case: a failover gives out every replica although the weight fails there
clusters: {a: {labels: {w: "1"}}}
placements:
  p: {numberOfClusters: 1, replicas: {total: 58, weight: int(managedCluster.metadata.labels.w)}}
then:
- {clusters: {a: {taints: ["gone:NoSelect"]}, b: {}}, expect: {p: {shares: "b:58"}}}
---
case: a cluster on which a value fails is picked last
clusters: {a: {}, b: {}, c: {labels: {region: eu}}}
placements:
  one: {numberOfClusters: 1, values: [{name: region, expression: managedCluster.metadata.labels.region}]}
  two: {numberOfClusters: 2, values: [{name: region, expression: managedCluster.metadata.labels.region}]}
expect: {one: c, two: a c}
---
case: a share that shrinks stays for the overlap, and a lower total doesn't wait
clusters: {a: {}}
placements:
  p: {moves: {overlap: 5m}, replicas: {total: 10}}
  at-once: {replicas: {total: 10}}
then:
- clusters: {b: {}}
  expect:
    p: {shares: "a:10 b:5", replicas: 10, held: True/Overlapping}
    at-once: {shares: "a:5 b:5"}
- {at: 100, placements: {p: {replicas: {total: 8}}}, restart: true, expect: {p: {shares: "a:8 b:4", replicas: 8}}}
- {at: 359, expect: {p: {shares: "a:8 b:4"}}}
- {at: 360, expect: {p: {shares: "a:4 b:4", held: False/NotHeld}}}
- {placements: {p: {replicas: {total: 2}}}, expect: {p: {shares: "a:1 b:1"}}}
---
case: with allOrNothing no one is evicted for a part
clusters: {a: {allocatable: {gpu: 8}}, b: {allocatable: {gpu: 8}}}
placements:
  batch: {numberOfClusters: 1, resourceRequests: {gpu: 8}}
  vital: {numberOfClusters: 1, priority: 99, resourceRequests: {gpu: 8}}
then:
- placements:
    job: {allOrNothing: true, numberOfClusters: 3, priority: 9, preemptionPolicy: PreemptLowerPriority, resourceRequests: {gpu: 8}}
  clusters: {c: {allocatable: {gpu: 8}}}
  expect:
    batch: b
    job:
      decision: ""
      message: "0 of 3 selected from 3 candidates: allOrNothing, and it can have only 1, 2 lack free gpu (others leave less than 8)"
- {placements: {vital: null}, expect: {batch: "", job: a b c}}
- {clusters: {c: {taints: ["gone:NoSelect"]}}, expect: {job: a b}}
---
case: preemption spares a last cluster, and a placement without replicas preempts no one
clusters: {a: {allocatable: {cpu: 4}}, b: {allocatable: {cpu: 4}}, c: {allocatable: {cpu: 4}}}
placements:
  only: {numberOfClusters: 1, resourceRequests: {cpu: 4}}
  pair: {numberOfClusters: 2, resourceRequests: {cpu: 4}}
then:
- placements:
    urgent: {numberOfClusters: 1, priority: 9, preemptionPolicy: PreemptLowerPriority, resourceRequests: {cpu: 4}, replicas: {total: 0}}
  expect: {only: a, pair: b c, urgent: ""}
- {placements: {urgent: {replicas: {total: 1}}}, expect: {only: a, pair: c, urgent: b}}
---
case: overflow gives way to no smaller cluster, for a better tier or a drain
clusters: {b: {labels: {tier: "1", slots: "10"}}, c: {labels: {slots: "10"}}}
placements:
  p:
    numberOfClusters: 1
    preferences: [{labelSelector: {matchLabels: {tier: "1"}}}, {labelSelector: {matchLabels: {tier: "2"}}}]
    replicas: {total: 20, max: int(managedCluster.metadata.labels.slots), overflow: 1}
then:
- {clusters: {a: {labels: {tier: "2", slots: "1"}}}, after: 30, expect: {p: {shares: "b:10 c:10"}}}
- clusters: {c: {taints: ["placewright/drain=600:NoSelectIfNew"]}}
  after: 30
  expect: {p: {shares: "b:10 c:10", held: True/DrainBlocked}}
---
case: overflow takes a place that becomes free, and keeps its share while it is silent
clusters: {m: {labels: {slots: "10"}}, nn: {labels: {slots: "10"}}, o: {labels: {slots: "10"}}}
placements:
  lost: {numberOfClusters: 1, sticky: true, replicas: {total: 15, max: int(managedCluster.metadata.labels.slots), overflow: 1}, prioritizerPolicy: {mode: Exact}}
  more: {numberOfClusters: 1, replicas: {total: 25, max: int(managedCluster.metadata.labels.slots), overflow: 2}, prioritizerPolicy: {mode: Exact, configurations: [{scoreCoordinate: {builtIn: Steady}}]}}
expect: {lost: {shares: "m:10 nn:5"}, more: {shares: "m:10 nn:10 o:5"}}
then:
- {clusters: {nn: {taints: ["unreachable:NoSelect@0"]}}, after: 5, expect: {more: {shares: "m:10 nn:10 o:5"}}}
- {clusters: {nn: {taints: []}, a: {labels: {slots: "20"}}}, expect: {lost: {shares: "m:10 nn:5"}}}
- {placements: {more: {numberOfClusters: 2}}, expect: {more: {shares: "m:10 nn:10 o:5"}}}
- {clusters: {m: {taints: ["gone:NoSelect"]}}, expect: {lost: {shares: "a:5 nn:10"}}}
---
case: a cordoned cluster has its part in a lower total
clusters: {a: {}, b: {}, c: {}}
placements: {p: {replicas: {total: 30}}}
then:
- clusters: {a: {taints: ["placewright/cordon:NoSelectIfNew"]}}
- {placements: {p: {replicas: {total: 6}}}, expect: {p: {shares: "a:2 b:2 c:2"}}}
---
case: no replica stays on top of a total of none
clusters: {a: {}}
placements: {p: {replicas: {total: 10}, moves: {overlap: 24h}}}
then:
- {clusters: {b: {}}, after: 30, expect: {p: {shares: "a:10 b:5"}}}
- {placements: {p: {replicas: {total: 0}}}, expect: {p: {shares: "a:0 b:0"}}}
---
case: a preemptor's replicas come before its victim's
clusters: {a: {allocatable: {cpu: 10}}}
placements: {web: {replicas: {total: 8, requests: {cpu: 1}}}}
then:
- placements:
    big:
      numberOfClusters: 1
      priority: 9
      preemptionPolicy: PreemptLowerPriority
      resourceRequests: {cpu: 4}
      replicas: {total: 4, requests: {cpu: 1}}
  after: 30
  expect: {big: {shares: "a:4"}, web: {shares: "a:2"}}
---
case: the prioritizers for allocation count what replicas request
clusters: {a: {allocatable: {cpu: 10}}, b: {allocatable: {cpu: 10}}}
placements: {first: {numberOfClusters: 1, resourceRequests: {cpu: 5}}}
then:
- placements:
    p:
      numberOfClusters: 1
      replicas: {total: 2, requests: {cpu: 1}}
      prioritizerPolicy: {mode: Exact, configurations: [{scoreCoordinate: {builtIn: LeastAllocated}}]}
  expect: {first: a, p: {shares: "b:2"}}
