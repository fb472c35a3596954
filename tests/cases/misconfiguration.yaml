case: bad selectors are reported even when there are no candidates
placements:
  operator: {predicates: [requiredClusterSelector: {labelSelector: {matchExpressions: [{key: env, operator: notin, values: [a]}]}}]}
  no-values: {preferences: [claimSelector: {matchExpressions: [{key: env, operator: In}]}]}
  values: {decisionStrategy: {groupStrategy: {decisionGroups: [{groupName: gg, groupClusterSelector: {labelSelector: {matchExpressions: [{key: env, operator: Exists, values: [a]}]}}}]}}}
  key: {preferences: [labelSelector: {matchLabels: {a b: c}}]}
  value: {preferences: [labelSelector: {matchExpressions: [{key: env, operator: In, values: [a, b/c]}]}]}
expect:
  operator:
    problem: 'spec.predicates[0].requiredClusterSelector.labelSelector.matchExpressions[0].operator: unknown operator "notin"; did you mean "NotIn"?'
    misconfigured: True/Misconfigured
    satisfied: False/AllManagedClusterSetsEmpty
    objects: [0]
  no-values: {problem: "spec.preferences[0].claimSelector.matchExpressions[0].values: In needs at least one value"}
  values: {problem: "spec.decisionStrategy.groupStrategy.decisionGroups[0].groupClusterSelector.labelSelector.matchExpressions[0].values: Exists takes no values"}
  key:
    problem: >-
      spec.preferences[0].labelSelector.matchLabels: "a b" is not a valid key: after an optional DNS prefix and '/', use at most 63
      letters, digits, '-', '_' or '.', with a letter or digit at each end
  value:
    problem: >-
      spec.preferences[0].labelSelector.matchExpressions[0].values[1]: "b/c" is not a valid label value: use at most 63 letters,
      digits, '-', '_' or '.', with a letter or digit at each end
---
case: other mistakes within a placement, none of which disturbs a sound one
clusters: {a: {}}
placements:
  sound: {numberOfClusters: 99999999999}
  mode: {prioritizerPolicy: {mode: exact}}
  built-in: {prioritizerPolicy: {configurations: [scoreCoordinate: {builtIn: Stedy}]}}
  add-on: {prioritizerPolicy: {configurations: [scoreCoordinate: {type: AddOn}]}}
  keyless: {tolerations: [{value: x}]}
  exists: {tolerations: [{key: gpu, operator: Exists, value: x}]}
  quoted: {decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: "5"}}}
  negative: {numberOfClusters: -1}
  request: {resourceRequests: {cpu: "-1"}}
  overlay-key: {annotations: {placewright/spec: "{stiky: true}"}}
  overlay-type: {annotations: {placewright/spec: "{sticky: 1}"}}
  overlay-range: {annotations: {placewright/spec: "{maxUpdatesPerMinute: 0}"}}
  a-name-of-sixty-four-characters-is-one-too-many-for-a-label-val1: {}
  a-name-of-sixty-three-characters-is-just-right-for-a-label-val1: {}
expect:
  sound: a
  mode: {problem: 'spec.prioritizerPolicy.mode: unknown mode "exact"; did you mean "Exact"?', satisfied: False/NoManagedClusterMatched, objects: [0]}
  built-in: {problem: 'spec.prioritizerPolicy.configurations[0].scoreCoordinate.builtIn: unknown prioritizer "Stedy"; did you mean "Steady"?'}
  add-on: {problem: "spec.prioritizerPolicy.configurations[0].scoreCoordinate.addOn: is required when the type is AddOn"}
  keyless: {problem: "spec.tolerations[0].operator: must be Exists when there is no key"}
  exists: {problem: "spec.tolerations[0].value: must be empty when the operator is Exists"}
  quoted: {problem: 'spec.decisionStrategy.groupStrategy.clustersPerDecisionGroup: "5" is not a percentage; write a number of clusters without quotes'}
  negative: {problem: "spec.numberOfClusters: must not be negative"}
  request: {problem: 'spec.resourceRequests["cpu"]: must not be negative'}
  overlay-key: {problem: 'metadata.annotations[placewright/spec].stiky: unknown field; did you mean "sticky"?'}
  overlay-type: {problem: "metadata.annotations[placewright/spec].sticky: must be true or false, but is read as the number 1"}
  overlay-range: {problem: "metadata.annotations[placewright/spec].maxUpdatesPerMinute: must be at least 1, but is 0"}
  a-name-of-sixty-four-characters-is-one-too-many-for-a-label-val1:
    {problem: "metadata.name: has 64 characters; the limit is 63, as decisions carry it in a label", objects: []}
  a-name-of-sixty-three-characters-is-just-right-for-a-label-val1: a
---
case: an unknown name in CEL is a mistake at once, and a type error when every candidate raises it
clusters: {a: {labels: {os: x}}, b: {labels: {env: prod, os: x}}}
placements:
  name: {scoreExpressions: [{name: x, expression: size(managedcluster.metadata.name)}]}
  typed: {preferences: [celSelector: {celExpressions: ["has(managedCluster.metadata.labels.env) || managedCluster.metadata.name > 1"]}]}
expect:
  name: {problem: 'spec.scoreExpressions[0].expression: line 1, column 6: unknown variable "managedcluster"; did you mean "managedCluster"?'}
  typed: {decision: b, problem: null}
then:
- clusters: {b: {labels: {env: null}}}
  expect:
    typed: {decision: b, problem: "spec.preferences[0].celSelector.celExpressions[0]: has a type error on every candidate: no such overload: > on (string, int)"}
- {clusters: {c: {labels: {env: prod}}}, expect: {typed: {decision: c, problem: null}}}
---
case: a misconfigured placement goes on by its applied spec
clusters: {a: {}, b: {}, c: {}}
placements:
  p: {publishScores: true, decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 2}}}
then:
- placements: {p: {prioritizerPolicy: {mode: Wrong}, decisionStrategy: null}}
  clusters: {a: {taints: [drain:NoSelect]}, d: {}}
  expect: {p: {decision: b=0 c=0 | d=0, satisfied: False/Misconfigured}}
- {clusters: {b: null, e: {}}, restart: true, after: 5, expect: {p: c=0 d=0 | e=0}}
- {placements: {p: {prioritizerPolicy: null}}, expect: {p: {decision: c=0 d=0 e=0, problem: null}}}
---
case: without an applied spec, it loses only the clusters that are withdrawn
clusters: {a: {taints: [drain:NoSelect]}, b: {}, c: {}}
decisions: {p-decision-1: {clusters: [a, b]}}
placements: {p: {prioritizerPolicy: {mode: Wrong}}}
expect: {p: {decision: a b, satisfied: False/Misconfigured}}
then:
- {clusters: {b: null}, after: 5, expect: {p: a}}
- {placements: {p: {prioritizerPolicy: null}}, expect: {p: {decision: c, problem: null}}}
---
case: an invalid set still holds its clusters, and troubles only the placements that use it
clusters: {a: {labels: {env: prod}}, b: {set: west}}
sets: {prod: {selectorType: LabelSelector, labelSelector: {matchLabels: {env: prod}}}, west: {}}
placements: {p: {clusterSets: [prod]}, q: {clusterSets: [west]}}
then:
- sets: {prod: {labelSelector: {matchExpressions: [{key: env, operator: In}]}}}
  expect:
    p: {decision: a, problem: 'ManagedClusterSet "prod" spec.clusterSelector.labelSelector.matchExpressions[0].values: In needs at least one value'}
    q: {decision: b, problem: null}
- {bindings: [west], after: 5, expect: {p: {decision: "", problem: null}}}
---
case: a needed object name belongs to another owner
clusters: {a: {}}
decisions: {p-decision-1: {owner: someone}}
placements: {p: {}}
expect: {p: {objects: [], problem: null, held: True/WriteRefused}}
then:
- {decisions: {p-decision-1: null}, expect: {p: {decision: a, held: False/NotHeld}}}
