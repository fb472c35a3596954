case: the fifth of five placements says what it lacks, and is placed as soon as one goes
clusters: {a: &gpus {allocatable: {gpu: "4"}}, b: *gpus, c: {}}
placements: {p1: &job {numberOfClusters: 1, resourceRequests: {gpu: "2"}, maxUpdatesPerMinute: 1}, p2: *job, p3: *job, p4: *job, p5: *job}
expect: {p1: a, p2: b, p3: a, p4: b, p5: {message: "0 of 1 selected from 3 candidates: 2 lack free gpu (others leave less than 2), 1 is too small for 2 gpu"}}
then:
- {at: 1, placements: {p2: null}, expect: {p5: b}}
---
case: requests are exact, and every resource must fit
clusters: {a: {allocatable: {cpu: 300m, memory: 1Gi}}}
placements:
  p1: {resourceRequests: {cpu: "0.1"}}
  p2: {resourceRequests: {cpu: 100m, memory: 1025Mi}}
  p3: {resourceRequests: {cpu: "0.2", memory: 1024Mi}}
  p4: {resourceRequests: {cpu: 1m}}
expect: {p1: a, p2: {message: "0 selected from 1 candidate: 1 is too small for 1025Mi memory"}, p3: a, p4: ""}
---
case: a key is exclusive across namespaces, and the holder is not named
clusters: {a: {}}
bindings: [all, other/all]
placements: {other/holder: {exclusiveKeys: [nodeport/30080]}}
then:
- placements: {p: {exclusiveKeys: [nodeport/30080, dns]}, q: {exclusiveKeys: [dns]}}
  expect: {p: {message: "0 selected from 1 candidate: 1 has the key nodeport/30080 taken"}, q: a}
---
case: a held cluster stays when it shrinks, and when the requests grow beyond it
clusters: {a: {allocatable: {cpu: "4"}}, b: {allocatable: {cpu: "8"}}}
placements: {p: {resourceRequests: {cpu: "4"}}}
then:
- {clusters: {a: {allocatable: {cpu: "1"}}}, restart: true, expect: {p: a b}}
- {placements: {p: {resourceRequests: {cpu: "2"}}}, expect: {p: a b}}
- {placements: {p: {resourceRequests: {cpu: "3"}}}, restart: true, expect: {p: a b}}
- {placements: {p: {annotations: {placewright/rebalance: now}}}, expect: {p: b}}
---
case: a placement that gains a key keeps its clusters, and the holder its key, whatever their priorities
clusters: {a: {}, b: {}}
placements: {holder: {numberOfClusters: 1, exclusiveKeys: [dns]}, p: {}}
then:
- {placements: {p: {exclusiveKeys: [dns], priority: 9}}, expect: {holder: a, p: a b}}
- {placements: {holder: null, other: {exclusiveKeys: [dns]}}, expect: {other: "", p: a b}}
---
case: freed room goes by priority, then age, then name
clusters: {a: {}}
placements: {first: {exclusiveKeys: [dns], priority: 1}, elder: &waits {exclusiveKeys: [dns]}}
expect: {first: a, elder: ""}
then:
- placements: {b: *waits, c: *waits, urgent: {exclusiveKeys: [dns], priority: 1}}
- {placements: {first: null}, expect: {urgent: a}}
- {placements: {urgent: null}, expect: {elder: a}}
- {placements: {elder: null}, expect: {b: a, c: ""}}
---
case: a holder that is misconfigured or left alone holds by its record
clusters: {a: {allocatable: {cpu: "4"}}}
placements:
  typo: {annotations: {placewright/spec: "resourceRequests: {cpu: 2}"}}
  alone: {resourceRequests: {cpu: "2"}}
then:
- placements:
    typo: {annotations: {placewright/spec: "resourceRequest: {cpu: 2}"}}
    alone: {resourceRequests: null, annotations: {cluster.open-cluster-management.io/experimental-scheduling-disable: "true"}}
    p: {resourceRequests: {cpu: "1"}}
  restart: true
  expect: {typo: a, alone: a, p: ""}
---
case: a deleted placement's objects hold their room for as long as they are there
clusters: {a: {}}
placements: {first: {exclusiveKeys: [dns]}, second: {exclusiveKeys: [dns]}}
then:
- {placements: {first: null}, orphan: true, expect: {second: ""}}
- {restart: true, orphan: true, expect: {second: ""}}
- {expect: {second: a}}
---
case: a rebalance applies the new terms even if they fit nowhere
clusters: {a: {allocatable: {cpu: "4"}}}
placements: {p: {resourceRequests: {cpu: "4"}}}
then:
- {placements: {p: {resourceRequests: {cpu: "5"}}}, expect: {p: {decision: a, held: True/RequestsNotGranted}}}
- {placements: {p: {annotations: {placewright/rebalance: now}}}, expect: {p: ""}}
