case: label operators, with a missing key
clusters: {a: {labels: {env: prod}}, b: {labels: {env: dev}}, c: {}}
placements:
  equal: {predicates: [requiredClusterSelector: {labelSelector: {matchLabels: {env: dev}}}]}
  in: {predicates: [requiredClusterSelector: {labelSelector: {matchExpressions: [{key: env, operator: In, values: [test, prod]}]}}]}
  not-in: {predicates: [requiredClusterSelector: {labelSelector: {matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}}]}
  exists: {predicates: [requiredClusterSelector: {labelSelector: {matchExpressions: [{key: env, operator: Exists}]}}]}
  absent: {predicates: [requiredClusterSelector: {labelSelector: {matchExpressions: [{key: env, operator: DoesNotExist}]}}]}
  empty: {predicates: [requiredClusterSelector: {}]}
expect: {equal: b, in: a, not-in: b c, exists: a b, absent: c, empty: a b c}
---
case: a cluster must match one predicate, and all of its parts
clusters:
  a: {labels: {env: prod}, claims: [cloud=aws]}
  b: {labels: {env: prod}, claims: [cloud=gcp]}
  c: {labels: {env: dev}, claims: [cloud=aws]}
  d: {labels: {env: prod}, claims: [cloud=aws]}
  e: {labels: {env: edge}}
placements:
  p:
    predicates:
    - requiredClusterSelector:
        labelSelector: {matchLabels: {env: prod}}
        claimSelector: {matchExpressions: [{key: cloud, operator: In, values: [aws]}]}
        celSelector: {celExpressions: ["true", "managedCluster.metadata.name != 'd'"]}
    - requiredClusterSelector: {labelSelector: {matchLabels: {env: edge}}}
expect: {p: a e}
---
case: of two claims with one name the last counts, and a value may be a URL
clusters:
  a: {claims: ["console=https://old.example/", "console=https://new.example/a b"]}
  b: {claims: ["console=https://new.example/a b", "console=https://old.example/"]}
  c: {labels: {console: x}}
placements:
  p: {predicates: [requiredClusterSelector: {claimSelector: {matchExpressions: [{key: console, operator: In, values: ["https://new.example/a b"]}]}}]}
  q: {predicates: [requiredClusterSelector: {claimSelector: {matchExpressions: [{key: console, operator: DoesNotExist}]}}]}
expect: {p: a, q: c}
---
case: a CEL error, or a result other than true, means no match
clusters: {a: {labels: {env: prod}}, b: {}}
placements:
  error: {predicates: [requiredClusterSelector: {celSelector: {celExpressions: ["managedCluster.metadata.labels.env != 'dev'"]}}]}
  text: {predicates: [requiredClusterSelector: {celSelector: {celExpressions: ["managedCluster.metadata.name"]}}]}
expect:
  error: {decision: a, problem: null}
  text: {decision: "", problem: null}
---
case: CEL follows scores, reads expired ones, and fails without the object
clusters: {a: {scores: {free: 50}, validUntil: 10}, b: {scores: {free: 5}}, c: {}}
placements:
  p: {predicates: [requiredClusterSelector: {celSelector: {celExpressions: ["managedCluster.scores('load').all(s, s.value > 10)"]}}]}
expect: {p: a}
then:
- {clusters: {b: {scores: {free: 11}}}, expect: {p: a b}}
- {clusters: {a: {scores: null}}, expect: {p: b}}
---
case: requireScores rejects a missing or expired score, where 0 would beat a negative one
flags: {unreachable-grace: 0s}
clusters: {a: {}, b: {scores: {free: -50}}, c: {scores: {free: -10}, validUntil: 30}, d: {scores: {other: 90}}}
placements:
  lax: {numberOfClusters: 1, prioritizerPolicy: &free {mode: Exact, configurations: [scoreCoordinate: &score {type: AddOn, addOn: {resourceName: load, scoreName: free}}]}}
  strict: {numberOfClusters: 1, prioritizerPolicy: *free, requireScores: true}
  unused: {prioritizerPolicy: {configurations: [{scoreCoordinate: *score, weight: 0}]}, requireScores: true}
expect: {lax: a, strict: c, unused: a b c d}
then:
- {at: 29, expect: {strict: c}}
- {at: 30, expect: {strict: b}}
