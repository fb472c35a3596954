case: a placement takes what the quota lets it, and freed quota goes by priority
flags: {tenants: "{default: {quota: {gpu: 6}}}"}
clusters: {c: {copies: 4, allocatable: {gpu: 8, cpu: 8}}}
bindings: [all, other/all]
placements:
  first: {numberOfClusters: 2, resourceRequests: {gpu: 2}, priority: 9}
  second: {numberOfClusters: 3, resourceRequests: {gpu: 2}, priority: 5}
  third: {numberOfClusters: 1, resourceRequests: {gpu: 1}}
  huge: {numberOfClusters: 1, resourceRequests: {gpu: 9}}
  cpu: {resourceRequests: {cpu: 1}}
  other/free: {resourceRequests: {gpu: 1}}
expect:
  first: {objects: [2]}
  second: {objects: [1], message: "1 of 3 selected from 4 candidates: the namespace's quota of 6 gpu doesn't allow 2 more"}
  third: ""
  huge: {message: "0 of 1 selected from 4 candidates: the namespace's quota of 6 gpu doesn't allow 9 more, 4 are too small for 9 gpu"}
  cpu: {objects: [4]}
  other/free: {objects: [4]}
then:
- {placements: {first: {numberOfClusters: 1}}, expect: {second: {objects: [2]}, third: ""}}
- {restart: true, placements: {second: null}, expect: {first: {objects: [1]}, third: {objects: [1]}}}
---
case: without numberOfClusters it takes the best that the quota allows, and may replace one
flags: {tenants: "{'*': {quota: {gpu: 2}}}"}
clusters: {c: {copies: 2, allocatable: {gpu: 8}}, b: {allocatable: {gpu: 8}}}
placements: {p: {resourceRequests: {gpu: 1}}}
expect:
  p:
    decision: b c1
    message: "The placement has all the clusters that it may: the namespace's quota of 2 gpu doesn't allow 1 more"
then:
- {clusters: {a: {allocatable: {gpu: 8}}}, expect: {p: b c1}}
- {clusters: {b: {taints: [down:NoSelect]}}, expect: {p: a c1}}
---
case: growth must fit the quota, also in a rebalance
flags: {tenants: "{default: {quota: {gpu: 5}}}"}
clusters: {c: {copies: 2, allocatable: {gpu: 8}}}
placements:
  p: {numberOfClusters: 2, resourceRequests: {gpu: 1}, priority: 1}
  q: {numberOfClusters: 1, resourceRequests: {gpu: 2}}
  r: {numberOfClusters: 1, resourceRequests: {gpu: 2}}
then:
- {placements: {p: {resourceRequests: {gpu: 2}}}, expect: {p: c1 c2, r: ""}}
- {placements: {p: {annotations: {placewright/rebalance: now}}}, expect: {p: c1 c2, r: ""}}
- {placements: {q: null}, expect: {p: c1 c2, r: ""}}  # Had p not grown, r would fit.
---
case: a move overlaps only if the quota has room for both clusters
flags: {tenants: "{default: {quota: {gpu: 3}}}"}
clusters: {a: {allocatable: {gpu: 8}}}
placements:
  p: &mover {numberOfClusters: 1, resourceRequests: {gpu: 1}, moves: {overlap: 5m}, preferences: [labelSelector: {matchLabels: {new: "y"}}]}
  q: *mover
then:
- clusters: {b: {labels: {new: "y"}, allocatable: {gpu: 8}}}
  expect: {p: a b, q: b}
- {placements: {r: {numberOfClusters: 1, resourceRequests: {gpu: 1}}}, expect: {r: ""}}
- {at: 400, expect: {p: b, r: a}}
---
case: it preempts for quota in its own namespace, on any cluster, and no more than it must
flags: {tenants: "{'*': {quota: {gpu: 4}}}", preemption: hub}
clusters: {a: {allocatable: {gpu: 8}}, b: {labels: {fast: "y"}, allocatable: {gpu: 8}, taints: [own:NoSelect]}}
bindings: [all, other/all]
placements:
  kept: {resourceRequests: {gpu: 1}, priority: 2}
  low: {resourceRequests: {gpu: 2}, priority: 1}
  lowest: {resourceRequests: {gpu: 1}}
  other/p: {resourceRequests: {gpu: 1}, priority: -1}
then:
- placements: {vain: {resourceRequests: {gpu: 5}, priority: 9, preemptionPolicy: PreemptLowerPriority}}
  expect: {vain: "", kept: a, low: a, lowest: a}
- placements:
    urgent:
      resourceRequests: {gpu: 2}
      priority: 5
      preemptionPolicy: PreemptLowerPriority
      tolerations: [{operator: Exists}]
      predicates: [requiredClusterSelector: {labelSelector: {matchLabels: {fast: "y"}}}]
  expect: {urgent: b, kept: a, low: "", lowest: a, other/p: a}
---
case: it evicts no one for the quota of one cluster if the victim for the next frees enough
flags: {tenants: "{'*': {quota: {gpu: 10}}}"}
clusters: {a: {allocatable: {gpu: 20}}, b: {allocatable: {gpu: 20}}}
placements:
  large: {numberOfClusters: 1, resourceRequests: {gpu: 6}, priority: 2}
  small: {numberOfClusters: 1, resourceRequests: {gpu: 2}, priority: 1}
then:
- placements: {urgent: {numberOfClusters: 2, resourceRequests: {gpu: 4}, priority: 5, preemptionPolicy: PreemptLowerPriority}}
  expect: {urgent: a b, large: "", small: {decision: b, events: []}}
---
case: it evicts no one for room that a victim of the quota frees
flags: {tenants: "{'*': {quota: {gpu: 6}}}", preemption: hub}
clusters: {a: {allocatable: {gpu: 8}}}
bindings: [all, other/all]
placements:
  large: {resourceRequests: {gpu: 4}, priority: 2}
  small: {resourceRequests: {gpu: 1}, priority: 1}
  other/p: {resourceRequests: {gpu: 2}}
then:
- placements: {urgent: {resourceRequests: {gpu: 4}, priority: 5, preemptionPolicy: PreemptLowerPriority}}
  expect: {urgent: a, large: "", small: {decision: a, events: []}, other/p: {decision: a, events: []}}
---
case: a victim whose room is not needed still goes if its quota is
flags: {tenants: "{'*': {quota: {gpu: 6}}}"}
clusters: {a: {allocatable: {gpu: 9}}}
placements:
  large: {resourceRequests: {gpu: 4}, priority: 2}
  small: {resourceRequests: {gpu: 2}, priority: 1}
then:
- placements: {urgent: {resourceRequests: {gpu: 5}, priority: 5, preemptionPolicy: PreemptLowerPriority}}
  expect: {urgent: a, large: "", small: ""}
---
case: a priority above maxPriority counts as that, wherever it is written
flags: {tenants: "{'*': {maxPriority: 3}}"}
clusters: {a: {allocatable: {gpu: 1}}}
placements: {holder: {numberOfClusters: 1, resourceRequests: {gpu: 1}, priority: 3}}
then:
- placements:
    spec: {numberOfClusters: 1, resourceRequests: {gpu: 1}, priority: 2147483647, preemptionPolicy: PreemptLowerPriority}
    annotation:
      annotations: {placewright/spec: "{numberOfClusters: 1, resourceRequests: {gpu: 1}, priority: 9, preemptionPolicy: PreemptLowerPriority}"}
  expect:
    holder: {decision: a, warning: null}
    spec: {decision: "", warning: "Its priority of 2147483647 counts as 3, the most for this namespace."}
    annotation: {decision: "", warning: "Its priority of 9 counts as 3, the most for this namespace."}
---
case: a scheduler that grants nothing refuses requests and keys, and removes no cluster for them
flags: {grant-requests: "false"}
clusters: {a: {allocatable: {gpu: 1}}, b: {}}
placements: {p: {}}
then:
- placements: {p: {resourceRequests: {gpu: 1}}, q: {exclusiveKeys: [port]}}
  expect:
    p: {decision: a b, problem: "spec.resourceRequests: can't be granted by this scheduler, which runs with --grant-requests=false; name the hub's other one in the annotation placewright/scheduler"}
    q: {decision: "", problem: "spec.exclusiveKeys: can't be granted by this scheduler, which runs with --grant-requests=false; name the hub's other one in the annotation placewright/scheduler"}
---
case: the annotation can be turned off
flags: {spec-annotation: "false"}
clusters: {a: {}, b: {}}
placements: {p: {}}
then:
- placements: {p: {annotations: {placewright/spec: "numberOfClusters: 1"}}}
  expect:
    p: {decision: a b, problem: 'metadata.annotations["placewright/spec"]: is turned off on this hub; put its fields in spec'}
---
case: the first that has waited reserves the cluster nearest to fitting, against those behind it
flags: {reserve-after: 10m}
clusters: {a: {allocatable: {gpu: 8, cpu: 8}}, b: {allocatable: {gpu: 8, cpu: 8}}, tiny: {allocatable: {gpu: 1}}}
placements:
  a-holder: {numberOfClusters: 1, resourceRequests: {gpu: 8}}
  b-holder: {numberOfClusters: 1, resourceRequests: {gpu: 3}}
  tiny-holder: {numberOfClusters: 1, resourceRequests: {gpu: 1}}
then:
- {at: 60, placements: {large: {numberOfClusters: 1, resourceRequests: {gpu: 8}}}}
- at: 659
  expect: {large: {message: &why "0 of 1 selected from 3 candidates: 2 lack free gpu (others leave less than 8), 1 is too small for 8 gpu"}}
- at: 660
  placements:
    small: {numberOfClusters: 1, resourceRequests: {gpu: 2}}
    ahead: {numberOfClusters: 1, resourceRequests: {gpu: 2}, priority: 1}
    cpu: {resourceRequests: {cpu: 1}}
  expect:
    large: {message: "0 of 1 selected from 3 candidates: 2 lack free gpu (others leave less than 8), 1 is too small for 8 gpu; it has reserved b"}
    small: {message: "0 of 1 selected from 3 candidates: 1 lacks free gpu (others leave less than 2), 1 is too small for 2 gpu, 1 has gpu reserved for a placement ahead in the queue"}
    ahead: b
    cpu: a b
- {placements: {b-holder: null}, expect: {large: "", small: ""}}
- {placements: {ahead: null}, expect: {large: b, small: ""}}
---
case: a reservation lets a lost cluster be replaced, and lapses an hour after anything was freed there
flags: {reserve-after: 10m}
clusters: {a: {allocatable: {gpu: 8}}, b: {allocatable: {gpu: 2}}}
placements:
  a1: {numberOfClusters: 1, resourceRequests: {gpu: 3}}
  a2: {numberOfClusters: 1, resourceRequests: {gpu: 3}}
  large: {numberOfClusters: 1, resourceRequests: {gpu: 8}}
  mover: {numberOfClusters: 1, resourceRequests: {gpu: 1}}
expect: {mover: b}
then:
- {at: 700, clusters: {b: {taints: [down:NoSelect]}}, expect: {mover: a}}
- {at: 1000, placements: {a1: null, small: {numberOfClusters: 1, resourceRequests: {gpu: 1}}}, expect: {small: ""}}
- {at: 4599, expect: {small: ""}}
- {at: 4600, expect: {small: a}}
- {at: 5200, placements: {later: {numberOfClusters: 1, resourceRequests: {gpu: 1}}}, expect: {later: ""}}
- {restart: true, expect: {later: a}}
---
case: one that is over its quota reserves nothing
flags: {reserve-after: 1m, tenants: "{greedy: {quota: {gpu: 4}}}"}
clusters: {a: {allocatable: {gpu: 8}}}
bindings: [all, greedy/all]
placements:
  holder: {numberOfClusters: 1, resourceRequests: {gpu: 1}}
  greedy/large: {numberOfClusters: 1, resourceRequests: {gpu: 8}}
then:
- {at: 600, placements: {small: {numberOfClusters: 1, resourceRequests: {gpu: 1}}}, expect: {small: a}}
