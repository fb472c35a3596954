case: with --profile=ocm, an unreachable cluster is dropped at once
flags: {profile: ocm}
clusters: {a: {}}
placements: {p: {}}
then:
- {at: 10, clusters: {a: {taints: [unreachable:NoSelect@10]}}, expect: {p: ""}}
---
case: a silent cluster stays for its grace, but is not gained
clusters: {a: {}, b: {}}
placements: {all: {}, one: {numberOfClusters: 1}}
expect: {one: a}
then:
- at: 10
  clusters: {a: {taints: [unavailable:NoSelect@10]}}
  placements: {new: {}}
  expect:
    all: {decision: a b, held: True/Unreachable, why: "Keeping the silent a for the grace, until 2027-01-15T08:03:10Z"}
    one: {decision: a, satisfied: True/AllDecisionsScheduled}
    new: b
- {at: 189, restart: true, expect: {all: a b, one: a}}
- {at: 190, expect: {all: {decision: b, held: False/NotHeld}, one: b}}
---
case: a cluster that is back within its grace moves nothing
clusters: {a: {}, b: {}}
placements: {p: {numberOfClusters: 1}}
then:
- {at: 10, clusters: {a: {taints: [unavailable:NoSelect@10]}}}
- {at: 11, clusters: {a: {taints: [], availableSince: 11}}}
- {at: 999, expect: {p: {decision: a, held: False/NotHeld, events: []}}}
---
case: a taint without timeAdded counts from when it was first seen
clusters: {a: {}, b: {}}
placements: {p: {}}
then:
- {at: 100, clusters: {a: {taints: [unreachable:NoSelect]}}}
- {at: 279, expect: {p: a b}}
- {at: 280, expect: {p: b}}
---
case: tolerationSeconds takes the flag's place, whether it is shorter or longer
clusters: {a: {}, b: {}}
placements:
  short: {tolerations: [{operator: Exists, tolerationSeconds: 10}]}
  long: {tolerations: [{operator: Exists, tolerationSeconds: 600}]}
then:
- {at: 100, clusters: {a: {taints: [unreachable:NoSelect@100]}}, after: 9, expect: {short: a b}}
- {at: 110, expect: {short: b}}
- {at: 699, expect: {long: a b}}
- {at: 700, expect: {long: b}}
---
case: after the grace, a silent cluster gives way only to one that is well
clusters: {a: {}}
placements: {p: &one {numberOfClusters: 1}, sticky: {numberOfClusters: 1, sticky: true}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}, b: {accepted: false}}}
- {at: 1000, expect: {p: &kept {decision: a, held: True/Unreachable}, sticky: *kept}}
- {at: 2000, clusters: {b: {accepted: true, availableSince: 2000}}, after: 179, expect: {p: a, sticky: a}}
- {at: 2180, expect: {p: b, sticky: b}}
---
case: with no replacement, it goes only while half of the clusters are well, and never from a sticky placement
clusters: {a: {copies: 2, labels: {in: both}}, b: {labels: {in: both}}, c: {}}
placements: {half: {}, less: {match: {in: both}}, sticky: {sticky: true}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, after: 180, expect: {half: b c, less: a1 a2 b, sticky: a1 a2 b c}}
---
case: one replacement takes the place of one silent cluster
clusters: {a: {copies: 3}}
placements: {p: {numberOfClusters: 3}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}, b: {}}, after: 180, expect: {p: {decision: a2 a3 b, held: True/Unreachable}}}
---
case: a silent cluster goes once the others can take all its replicas
clusters: {a: {copies: 2}, b: {}}
placements: {fits: {replicas: {total: 3}}, full: {replicas: {total: 3, max: "1"}}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, after: 180, expect: {fits: {shares: "b:3"}, full: {shares: "a1:1 a2:1 b:1"}}}
---
case: a silent tier is left whole, for one that is well
clusters: {a: {labels: &main {site: main}}, b: {labels: *main}, spare: {}}
placements: {p: {preferences: [labelSelector: {matchLabels: *main}]}}
then:
- {at: 10, clusters: {a: {taints: [unreachable:NoSelect@10]}}}
- {at: 100, clusters: {b: {taints: [unreachable:NoSelect@100]}}, expect: {p: a b}}
- {at: 279, expect: {p: a b}}
- {at: 280, expect: {p: spare}}
---
case: a primary whose cluster is silent fails over only to where its standby is
clusters: {a: {}, b: {}, c: {labels: {role: standby}}}
placements: {primary: {numberOfClusters: 1, sticky: true, preferences: [placement: standby]}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, after: 200, expect: {primary: a}}
- {at: 300, placements: {standby: {match: {role: standby}}}, expect: {primary: c}}
---
case: a fleet of four that is cut off keeps its workloads, unless --guard=false
clusters: {a: {copies: 4}}
placements: {p: {}, unguarded: {moves: {guard: false}}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, after: 9000, expect: {p: a1 a2 a3 a4, unguarded: a1 a2 a3 a4}}
- {at: 9999, flags: {guard: "false"}, expect: {p: ""}}
---
case: neither the brake nor a grace keeps a cluster that the hub doesn't accept
clusters: {a: {copies: 5}, b: {accepted: false}, c: {accepted: false}}
placements: {p: {}}
then:
- {clusters: {b: {taints: [unreachable:NoSelect@60]}}, expect: {p: a1 a2 a3 a4 a5 c}}
- {clusters: {a: {taints: [unreachable:NoSelect@120]}, c: {taints: [unreachable:NoSelect@120]}}, expect: {p: a1 a2 a3 a4 a5}}
---
case: a required score that expires is silence, and doesn't empty a placement
clusters: {a: {scores: {free: 9}, validUntil: 100}, b: {scores: {free: 1}, validUntil: 400}}
placements: {p: {numberOfClusters: 1, byScore: free, requireScores: true}}
then:
- {at: 279, expect: {p: {decision: a, held: True/Unreachable}}}
- {at: 280, expect: {p: b}}
- {at: 9000, expect: {p: {decision: b, held: True/Unreachable}}}
---
case: a score's grace starts no earlier than the controller's connection
clusters: {a: {scores: {free: 9}, validUntil: 100}, b: {scores: {free: 1}}}
placements: {p: {numberOfClusters: 1, byScore: free}, strict: {numberOfClusters: 1, byScore: free, requireScores: true}}
then:
- {at: 200, restart: true}
- {at: 379, expect: {p: a, strict: a}}
- {at: 380, expect: {p: b, strict: b}}
---
case: no cluster is outranked by one whose score has expired
clusters: {a: {scores: {free: -10}}, b: {scores: {free: -90}, validUntil: 100}}
placements: {p: {numberOfClusters: 1, byScore: free}}
then:
- {at: 9000, expect: {p: a}}
- {clusters: {c: {scores: {free: -5}}}, expect: {p: c}}
- {clusters: {b: {scores: {free: 0}, validUntil: null}}, expect: {p: b}}
---
case: the brake holds a sticky placement while it is on, and another for 15 minutes after the last cluster fell silent
clusters: {a: {}, b: {copies: 4}, c: {copies: 4}}
placements: {all: {}, one: {numberOfClusters: 1}, sticky: {numberOfClusters: 1, sticky: true, byScore: none}}
expect: {sticky: a, one: a}
then:
- {at: 10, clusters: {a: {taints: [unreachable:NoSelect@10]}}}
- {at: 100, clusters: {b: {taints: [unavailable:NoSelect@100]}}}  # 5 of 9 is 55.6%
- at: 999
  restart: true
  expect: {one: {decision: a, why: "Keeping the silent a while the outage brake is on, until 2027-01-15T08:16:40Z"}}
- {at: 1000, expect: {one: c1, sticky: a, all: {objects: [9]}}}
- {at: 2000, clusters: {b: {taints: [], availableSince: 2000}}, after: 179, expect: {sticky: a, all: {objects: [9]}}}
- {at: 2180, expect: {sticky: b1, all: {objects: [8]}}}
---
case: exactly the threshold is no outage
flags: {outage-threshold: "50"}
clusters: {a: {copies: 5}, b: {copies: 5}}
placements: {p: {}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, after: 180, expect: {p: b1 b2 b3 b4 b5}}
---
case: with --guard=false the brake still holds, until a threshold of 100 turns it off
flags: {guard: "false"}
clusters: {a: {copies: 6}}
placements: {p: {}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}}, after: 9000, expect: {p: {objects: [6]}}}
- {at: 9999, flags: {outage-threshold: "100"}, expect: {p: ""}}
---
case: the brake spares no cluster from another taint
clusters: {a: {copies: 5}, b: {}}
placements: {p: {}}
then:
- clusters: {a: {taints: [unreachable:NoSelect@60]}, b: {taints: [unreachable:NoSelect@60, drain:NoSelect]}}
  expect: {p: a1 a2 a3 a4 a5}
---
case: clusters that no decision has don't turn the brake on
clusters: {idle: {copies: 9, taints: [unreachable:NoSelect@0]}, main: {}, spare: {}}
placements: {p: {numberOfClusters: 1, sticky: true}}
expect: {p: main}
then:
- {clusters: {main: {taints: [unreachable:NoSelect@60]}}, after: 180, expect: {p: spare}}
---
case: nor do they hide an outage of the rest
clusters: {a: {copies: 5}}
placements: {p: {numberOfClusters: 5}}
then:
- {clusters: {a: {taints: [unreachable:NoSelect@60]}, idle: {copies: 9}}, after: 899, expect: {p: a1 a2 a3 a4 a5}}
