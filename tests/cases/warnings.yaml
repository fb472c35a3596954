case: a warning comes with a slip and goes with its edit, and a sound placement has no such condition
clusters: {a: {labels: {env: prod}}, b: {labels: {env: dev}}}
placements:
  sound: {predicates: &right [requiredClusterSelector: {labelSelector: {matchExpressions: [{key: env, operator: NotIn, values: [dev]}]}}]}
  p: {predicates: [requiredClusterSelector: {labelSelector: {matchExpressions: [{key: enviroment, operator: NotIn, values: [dev]}]}}]}
expect:
  sound: {warning: null}
  p: &warned {decision: a b, warning: 'No candidate has the label enviroment; did you mean "env"?'}
then:
- {restart: true, expect: {p: *warned}}
- {placements: {p: {predicates: *right}}, expect: {p: {decision: a, warning: NoWarnings}}}
- placements: {sound: {annotations: {placewright/rebalanse: now}}}
  expect: {sound: {warning: 'The annotation "placewright/rebalanse" has no effect; did you mean "placewright/rebalance"?'}}
- {placements: {sound: {annotations: null}}, expect: {sound: {warning: NoWarnings}}}
---
case: a warning is worked out again only when the status is written anyway
clusters: {a: {}}
placements: {p: {predicates: [requiredClusterSelector: {labelSelector: {matchExpressions: [{key: retired, operator: DoesNotExist}]}}]}}
then:
- {clusters: {b: {labels: {retired: "y"}}}, expect: {p: {warning: No candidate has the label retired.}}}
- {clusters: {c: {}}, expect: {p: {warning: NoWarnings}}}
---
case: a placement that is named before it is made stops being a warning once it is there
clusters: {a: {}}
placements: {primary: {sticky: true, preferences: [placement: standby]}, other/standby: {}, other/standbyy: {}}
expect: {primary: {warning: 'spec.preferences names "standby", but there is no such placement.'}}
then:
- {placements: {standby: {}}, expect: {primary: {warning: NoWarnings}}}
---
case: a warning names no set that the namespace can't use
clusters: {a: {set: mine}}
sets: {mine: {}, secret: {}}
bindings: [mine]
placements: {p: {clusterSets: [mine, mind, secret, secrat]}}
expect:
  p:
    warning: >-
      No set "mind" is bound to default; did you mean "mine"?
      No set "secrat" is bound to default. No set "secret" is bound to default.
---
case: slips in tiers, waves and CEL
clusters: {a: {labels: {env: prod, zone: x}}, b: {labels: {env: dev, zone: z}}}
placements:
  tier: {preferences: [labelSelector: {matchLabels: {env: prod, zone: z}}]}
  text: {predicates: [requiredClusterSelector: {celSelector: {celExpressions: [managedCluster.metadata.labels.env]}}]}
  field: {preferences: [{}, celSelector: {celExpressions: ["true || managedCluster.labels.env == 'prod'"]}]}
  spelling: {scoreExpressions: [{name: s, expression: "has(managedCluster.status.verison) ? 1 : 0"}]}
  waves: {sortBy: Score, stableGroups: false, decisionStrategy: &waves {groupStrategy: {clustersPerDecisionGroup: 1}}}
  stable: {sortBy: Score, decisionStrategy: *waves}
  untrue: {predicates: [requiredClusterSelector: {celSelector: {celExpressions: ["managedCluster.metadata.name == 'c'"]}}]}
expect:
  tier: {warning: "The tier spec.preferences[0] matches no candidate."}
  text: {warning: "spec.predicates[0].requiredClusterSelector.celSelector.celExpressions[0] is never true or false, so it matches no cluster."}
  field: {warning: 'spec.preferences[1].celSelector.celExpressions[0] reads managedCluster.labels, which no ManagedCluster has; did you mean "managedCluster.metadata.labels"?'}
  spelling: {warning: 'spec.scoreExpressions[0].expression reads managedCluster.status.verison, which no ManagedCluster has; did you mean "managedCluster.status.version"?'}
  waves: {warning: "Its groups are cut by score, so clusters change waves as scores do; set stableGroups."}
  stable: {warning: null}
  untrue: {warning: null}
---
case: slips in requests and tolerations
clusters: {a: {allocatable: {cpu: 8, memory: 8Gi, nvidia.com/gpu: 8}}}
placements:
  memory: {resourceRequests: {memory: 512m}}
  gpu: {numberOfClusters: 1, resourceRequests: {gpu: 1}}
  everywhere: {resourceRequests: {nvidia.com/gpu: 2}}
  short: {tolerations: [{key: unreachable, operator: Exists}]}
  sound: {resourceRequests: {cpu: 500m, memory: 512Mi}, tolerations: [{key: maintenance, operator: Exists}, {key: cluster.open-cluster-management.io/unavailable, operator: Exists}]}
expect:
  memory: {warning: "It requests 512 thousandths of a byte of memory; did you mean 512Mi?"}
  gpu: {warning: 'No candidate has the allocatable resource "gpu"; did you mean "nvidia.com/gpu"?'}
  everywhere: {warning: "It requests nvidia.com/gpu without numberOfClusters, so it takes 2 on every cluster that has them free."}
  short: {warning: 'No candidate has the taint "unreachable"; did you mean "cluster.open-cluster-management.io/unreachable"?'}
  sound: {warning: null}
