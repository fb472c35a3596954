---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placements.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  names:
    kind: Placement
    listKind: PlacementList
    plural: placements
    singular: placement
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="PlacementSatisfied")].status
      name: Satisfied
      type: string
    - jsonPath: .status.conditions[?(@.type=="PlacementSatisfied")].reason
      name: Reason
      type: string
    - jsonPath: .status.numberOfSelectedClusters
      name: Selected
      type: integer
    - jsonPath: .spec.numberOfClusters
      name: Wanted
      type: integer
    - jsonPath: .spec.replicas.total
      name: Replicas
      type: integer
    - jsonPath: .status.conditions[?(@.type=="PlacementMisconfigured")].status
      name: Misconfigured
      type: string
    - jsonPath: .status.conditions[?(@.type=="PlacementHeld")].reason
      name: Held
      type: string
    - jsonPath: .status.clusters
      name: Clusters
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          A request for clusters. Placewright takes the clusters of the sets bound to the
          namespace, filters and ranks them, and keeps the result up to date in
          PlacementDecisions.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              Which clusters to select, and how to publish them. Any top-level field can be
              overridden by the annotation `placewright/spec`, written in JSON or YAML.
            properties:
              affinity:
                description: >-
                  Keeps this placement with, or away from, others in its namespace. A Placewright
                  extension.
                properties:
                  awayFrom:
                    description: >-
                      A cluster is eligible only if none of these placements has a cluster in its
                      domain.
                    items:
                      properties:
                        placement:
                          description: >-
                            The name of a placement in the same namespace. One that does not exist has no
                            clusters.
                          minLength: 1
                          type: string
                        topologyKey:
                          description: >-
                            The label or claim whose value is a cluster's domain; a cluster that lacks it
                            is not eligible. Without it, each cluster is a domain of its own.
                          maxLength: 316
                          pattern: >-
                            ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                          type: string
                        topologyKeyType:
                          default: Label
                          description: Whether `topologyKey` names a label or a claim.
                          enum:
                          - Label
                          - Claim
                          type: string
                      required:
                      - placement
                      type: object
                    type: array
                  with:
                    description: >-
                      A cluster is eligible only if each of these placements has a cluster in its
                      domain.
                    items:
                      properties:
                        placement:
                          description: >-
                            The name of a placement in the same namespace. One that does not exist has no
                            clusters.
                          minLength: 1
                          type: string
                        topologyKey:
                          description: >-
                            The label or claim whose value is a cluster's domain; a cluster that lacks it
                            is not eligible. Without it, each cluster is a domain of its own.
                          maxLength: 316
                          pattern: >-
                            ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                          type: string
                        topologyKeyType:
                          default: Label
                          description: Whether `topologyKey` names a label or a claim.
                          enum:
                          - Label
                          - Claim
                          type: string
                      required:
                      - placement
                      type: object
                    type: array
                type: object
              allOrNothing:
                description: >-
                  A placement that has no cluster takes none, and preempts no one, until it can
                  have `numberOfClusters`. Off by default. A Placewright extension.
                type: boolean
              clusterSets:
                description: >-
                  The sets to select from, out of those bound to the namespace. Empty means all
                  the bound sets.
                items:
                  type: string
                type: array
              decisionStrategy:
                description: How the selected clusters are laid out in PlacementDecisions.
                properties:
                  groupStrategy:
                    description: >-
                      Divides the selected clusters into numbered groups, such as the waves of a
                      rollout.
                    properties:
                      clustersPerDecisionGroup:
                        anyOf:
                        - type: integer
                        - type: string
                        default: 100%
                        description: "The most clusters in one group: a number without quotes, or a percentage of the selected clusters, rounded up. A larger group is cut into several that keep its name."
                        pattern: ^((100|[1-9][0-9]{0,1})%|[1-9][0-9]*)$
                        x-kubernetes-int-or-string: true
                      decisionGroups:
                        description: >-
                          Named groups. A selected cluster joins the first one whose selector it matches.
                          The remaining clusters come last, in groups without a name.
                        items:
                          properties:
                            groupClusterSelector:
                              description: >-
                                Which of the selected clusters the group takes. An empty selector takes all
                                that are left.
                              properties:
                                claimSelector:
                                  description: Tests of the cluster's `status.clusterClaims`.
                                  properties:
                                    matchExpressions:
                                      description: Tests that the cluster's claims must all pass. Values may be any text.
                                      items:
                                        description: A test of one label or claim.
                                        properties:
                                          key:
                                            description: The name of the label or claim.
                                            type: string
                                          operator:
                                            description: "`In`, `NotIn`, `Exists` or `DoesNotExist`. A cluster that lacks the key passes `NotIn` and `DoesNotExist`."
                                            type: string
                                          values:
                                            description: At least one value for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                labelSelector:
                                  description: Tests of the cluster's labels, which must all pass.
                                  properties:
                                    matchExpressions:
                                      description: Tests that a cluster's labels must all pass.
                                      items:
                                        description: A test of one label or claim.
                                        properties:
                                          key:
                                            description: The name of the label or claim.
                                            type: string
                                          operator:
                                            description: "`In`, `NotIn`, `Exists` or `DoesNotExist`. A cluster that lacks the key passes `NotIn` and `DoesNotExist`."
                                            type: string
                                          values:
                                            description: At least one value for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: Labels that a cluster must have, with exactly these values.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                              type: object
                            groupName:
                              description: >-
                                The name, of 2 to 63 characters, that the group's PlacementDecisions carry in
                                the label `cluster.open-cluster-management.io/decision-group-name`.
                              pattern: ^[a-zA-Z0-9][-A-Za-z0-9_.]{0,61}[a-zA-Z0-9]$
                              type: string
                          required:
                          - groupName
                          - groupClusterSelector
                          type: object
                        type: array
                    type: object
                type: object
              exclusiveKeys:
                description: >-
                  Names for things that a cluster has only one of, such as `nodeport/30080`. Only
                  one placement on the hub can hold a given key on a given cluster. A Placewright
                  extension.
                items:
                  type: string
                type: array
              maxUpdatesPerMinute:
                description: >-
                  How often the decision may change. A new spec, or the loss of a selected
                  cluster, never waits. Defaults to the controller's `--max-updates-per-minute`. A
                  Placewright extension.
                format: int32
                minimum: 1
                type: integer
              moves:
                description: >-
                  How a workload gets from one cluster to another. These fields don't delay the
                  removal of a cluster that is deleted, unbound, tainted `NoSelect`, without a
                  required score or preempted. A Placewright extension.
                properties:
                  failAfter:
                    description: >-
                      How long a copy may be reported as degraded before the workload moves away from
                      that cluster, such as `10m`. Without it, or with `sticky`, that never happens.
                    type: string
                  freeze:
                    description: >-
                      Holds edits and voluntary removals. Lost clusters are still replaced, and new
                      ones added. `false` doesn't lift the controller's `--freeze`.
                    type: boolean
                  guard:
                    description: "`false` lets an edit or a change of labels empty the placement, or take a cluster from a `sticky` one, without approval. `maxRemovals` still applies. Defaults to the controller's `--guard`."
                    type: boolean
                  maxRemovals:
                    anyOf:
                    - type: integer
                    - type: string
                    description: >-
                      How many clusters, or which percentage of them, edits and label changes may
                      remove in ten minutes. Removing more, or all, waits for the annotation
                      `placewright/approve`. Defaults to the controller's `--max-removals`.
                    x-kubernetes-int-or-string: true
                  overlap:
                    description: >-
                      How long an old cluster stays in the decision after its replacement was added,
                      such as `5m`. With `0s` it doesn't even wait for the replacement to be ready.
                      Defaults to the controller's `--overlap`, or to `0s` for a `sticky` placement.
                    type: string
                  readyWithin:
                    description: >-
                      How long a replacement may take to be reported ready, while the copy that it
                      replaces is. It is then given up for the next best cluster. Defaults to `15m`.
                    type: string
                  settleFor:
                    description: >-
                      How long other clusters must have been better before an eligible one is removed
                      for them, such as `2m`. Defaults to the controller's `--settle-for`.
                    type: string
                type: object
              numberOfClusters:
                description: >-
                  How many clusters to select, best first. Without it every eligible cluster is
                  selected, or with `preferences` every one of a single tier.
                format: int32
                type: integer
              predicates:
                description: >-
                  Alternatives, of which a cluster must match at least one. Without any, every
                  cluster passes.
                items:
                  properties:
                    requiredClusterSelector:
                      description: "What a cluster must match: the labels, the claims and every CEL expression."
                      properties:
                        celSelector:
                          description: Tests of the whole ManagedCluster, written in CEL.
                          properties:
                            celExpressions:
                              description: >-
                                Expressions over the variable `managedCluster` that must all be true. A cluster
                                on which one fails with an error does not match.
                              items:
                                type: string
                              type: array
                          type: object
                        claimSelector:
                          description: Tests of the cluster's `status.clusterClaims`.
                          properties:
                            matchExpressions:
                              description: Tests that the cluster's claims must all pass. Values may be any text.
                              items:
                                description: A test of one label or claim.
                                properties:
                                  key:
                                    description: The name of the label or claim.
                                    type: string
                                  operator:
                                    description: "`In`, `NotIn`, `Exists` or `DoesNotExist`. A cluster that lacks the key passes `NotIn` and `DoesNotExist`."
                                    type: string
                                  values:
                                    description: At least one value for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        labelSelector:
                          description: Tests of the cluster's labels, which must all pass.
                          properties:
                            matchExpressions:
                              description: Tests that a cluster's labels must all pass.
                              items:
                                description: A test of one label or claim.
                                properties:
                                  key:
                                    description: The name of the label or claim.
                                    type: string
                                  operator:
                                    description: "`In`, `NotIn`, `Exists` or `DoesNotExist`. A cluster that lacks the key passes `NotIn` and `DoesNotExist`."
                                    type: string
                                  values:
                                    description: At least one value for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Labels that a cluster must have, with exactly these values.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  type: object
                type: array
              preemptionPolicy:
                description: >-
                  With `PreemptLowerPriority`, a placement that is short of clusters for want of
                  resources or keys takes them from placements of lower priority, as far as the
                  controller's `--preemption` allows. `Never` by default. A Placewright extension.
                enum:
                - Never
                - PreemptLowerPriority
                type: string
              preferences:
                description: >-
                  Tiers of clusters, most wanted first. A cluster is in the first tier that it
                  matches, or else in a last one, and an earlier tier beats any score. The placement
                  fails over to later tiers and comes back by itself. A Placewright extension.
                items:
                  description: A tier, which a cluster matches if all of the parts that are given do.
                  properties:
                    celSelector:
                      description: Tests of the whole ManagedCluster, written in CEL.
                      properties:
                        celExpressions:
                          description: >-
                            Expressions over the variable `managedCluster` that must all be true. A cluster
                            on which one fails with an error does not match.
                          items:
                            type: string
                          type: array
                      type: object
                    claimSelector:
                      description: Tests of the cluster's `status.clusterClaims`.
                      properties:
                        matchExpressions:
                          description: Tests that the cluster's claims must all pass. Values may be any text.
                          items:
                            description: A test of one label or claim.
                            properties:
                              key:
                                description: The name of the label or claim.
                                type: string
                              operator:
                                description: "`In`, `NotIn`, `Exists` or `DoesNotExist`. A cluster that lacks the key passes `NotIn` and `DoesNotExist`."
                                type: string
                              values:
                                description: At least one value for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                      type: object
                    labelSelector:
                      description: Tests of the cluster's labels, which must all pass.
                      properties:
                        matchExpressions:
                          description: Tests that a cluster's labels must all pass.
                          items:
                            description: A test of one label or claim.
                            properties:
                              key:
                                description: The name of the label or claim.
                                type: string
                              operator:
                                description: "`In`, `NotIn`, `Exists` or `DoesNotExist`. A cluster that lacks the key passes `NotIn` and `DoesNotExist`."
                                type: string
                              values:
                                description: At least one value for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that a cluster must have, with exactly these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    minClusters:
                      description: >-
                        With fewer eligible clusters than this, the tier comes after all that have
                        enough. 1 by default.
                      format: int32
                      minimum: 1
                      type: integer
                    placement:
                      description: >-
                        Matches the clusters that this other placement of the namespace has, so that a
                        primary can fail over to where its standby is. It needs `sticky`.
                      type: string
                  type: object
                type: array
              prioritizerPolicy:
                description: >-
                  How clusters are ranked. A cluster's total is the sum of weight times score
                  over the prioritizers; higher totals go first, and equal ones by name.
                properties:
                  configurations:
                    description: >-
                      Prioritizers and their weights. A repeated built-in takes its last weight,
                      while repeated `AddOn`s are summed.
                    items:
                      properties:
                        scoreCoordinate:
                          description: Where the score comes from.
                          properties:
                            addOn:
                              description: >-
                                A score from each cluster's AddOnPlacementScore. A missing or expired one
                                counts as 0, unless `requireScores` is set.
                              properties:
                                resourceName:
                                  description: The name of the AddOnPlacementScore in each cluster's namespace.
                                  type: string
                                scoreName:
                                  description: The name of the entry in its `status.scores`.
                                  type: string
                              required:
                              - resourceName
                              - scoreName
                              type: object
                            builtIn:
                              description: "`Steady` favours the clusters that the placement already has, `Balance` those in the fewest other decisions, `ResourceAllocatableCPU` and `ResourceAllocatableMemory` those with the most of that resource, `Spread` those that even out the `spreadPolicy`, and `MostAllocated` and `LeastAllocated` those of which other placements have requested the most, or the least, of what this one requests."
                              type: string
                            type:
                              default: BuiltIn
                              description: Which of `builtIn` and `addOn` names the score.
                              enum:
                              - BuiltIn
                              - AddOn
                              type: string
                          required:
                          - type
                          type: object
                        weight:
                          default: 1
                          description: >-
                            What the score is multiplied by, from -10 to 10. A negative weight prefers low
                            scores, and 0 turns the prioritizer off.
                          format: int32
                          maximum: 10
                          minimum: -10
                          type: integer
                      required:
                      - scoreCoordinate
                      type: object
                    type: array
                  mode:
                    default: Additive
                    description: "`Additive` starts from Steady and Balance with weight 1 and Spread with weight 2. `Exact` uses only what `configurations` lists."
                    type: string
                type: object
              priority:
                description: >-
                  Among placements that compete for resources or keys, the higher priority is
                  served first and may preempt the lower. 0 by default. A Placewright extension.
                format: int32
                type: integer
              publishScores:
                description: >-
                  Writes each cluster's score in the decision, whatever `sortBy` is. Argo CD
                  before 3.3.9 cannot read such a decision. Defaults to the controller's
                  `--publish-scores`. A Placewright extension.
                type: boolean
              replicas:
                description: >-
                  Divides a number of replicas among the selected clusters. Each entry's `reason`
                  is then a JSON object with the cluster's share as `replicas`. A Placewright
                  extension.
                properties:
                  by:
                    description: >-
                      Divides `total` among regions or other domains first, and then within each.
                      What one can't take goes to the others.
                    properties:
                      topologyKey:
                        description: >-
                          The label or claim whose value is a cluster's domain. The clusters that lack it
                          are a domain too.
                        maxLength: 316
                        minLength: 1
                        pattern: >-
                          ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                        type: string
                      topologyKeyType:
                        default: Label
                        description: Whether `topologyKey` names a label or a claim.
                        enum:
                        - Label
                        - Claim
                        type: string
                      weights:
                        additionalProperties:
                          format: int32
                          type: integer
                        description: "The weight of each value, such as `eu: 70`. One that is not listed has the weight 1."
                        type: object
                    required:
                    - topologyKey
                    type: object
                  max:
                    description: >-
                      A CEL expression over the variable `managedCluster` that gives the most
                      replicas that the cluster may get. No limit by default. On an error the cluster keeps
                      its share.
                    type: string
                  min:
                    default: 1
                    description: What each cluster gets before weights count, as far as `total` reaches.
                    format: int32
                    minimum: 0
                    type: integer
                  overflow:
                    description: >-
                      How many further clusters, later tiers included, may be taken for replicas that
                      don't fit on the selected ones. Each goes again when it is no longer needed. 0
                      by default.
                    format: int32
                    minimum: 0
                    type: integer
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: >-
                        ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: "What one replica needs, such as `cpu: 500m`. A cluster gets no more replicas than its free `allocatable` and the namespace's quota allow, and each counts on top of `resourceRequests`."
                    type: object
                  total:
                    description: >-
                      How many replicas to divide among the selected clusters. `kubectl scale` sets
                      it.
                    format: int32
                    minimum: 0
                    type: integer
                  weight:
                    description: >-
                      A CEL expression over the variable `managedCluster` that gives the cluster's
                      weight, which is rounded to three decimal places. 1 by default. On an error the
                      cluster keeps its share.
                    type: string
                required:
                - total
                type: object
              requireScores:
                description: >-
                  Rejects a cluster whose score for an `AddOn` prioritizer in use is missing or
                  expired, instead of counting it as 0. Off by default. A Placewright extension.
                type: boolean
              resourceRequests:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: >-
                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: "What the placement needs on each of its clusters, such as `cpu: \"4\"`. That much of a cluster's `allocatable` must be left over from what other placements have asked for there. Real usage is not measured. A Placewright extension."
                type: object
              scoreExpressions:
                description: Prioritizers of your own, written in CEL. A Placewright extension.
                items:
                  properties:
                    expression:
                      description: >-
                        A CEL expression over the variable `managedCluster` that gives a number. It is
                        truncated and kept within -100 to 100; an error counts as 0.
                      minLength: 1
                      type: string
                    name:
                      description: What explanations and messages call this score. Unique within the placement.
                      minLength: 1
                      type: string
                    weight:
                      default: 1
                      description: What the score is multiplied by, from -10 to 10.
                      format: int32
                      maximum: 10
                      minimum: -10
                      type: integer
                  required:
                  - name
                  - expression
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              scoreRateLimit:
                default: 1m
                description: >-
                  How long after the last update a change of scores or order alone is delayed,
                  such as `30s`, `5m` or `1h`. `0s` leaves only `maxUpdatesPerMinute`. The newest
                  result is written when the wait ends.
                pattern: ^[0-9]+[hms]$
                type: string
              sortBy:
                default: ClusterName
                description: >-
                  The order of the clusters within each decision group. `ClusterName` sorts by
                  name, as do `Name` and the empty string. `Score` puts the highest published score
                  first and writes each cluster's score. It has no bearing on which clusters are
                  selected.
                enum:
                - ClusterName
                - Score
                - Name
                - ""
                type: string
              spreadPolicy:
                description: How the selected clusters are spread over regions, zones or other domains.
                properties:
                  spreadConstraints:
                    description: >-
                      The topologies to spread over, widest first. Each one's domains nest in those
                      before it, as zones do in regions.
                    items:
                      properties:
                        maxSkew:
                          default: 1
                          description: >-
                            With `DoNotSchedule`, how many more clusters a domain may get than its least
                            used sibling that has an eligible cluster.
                          format: int32
                          minimum: 1
                          type: integer
                        topologyKey:
                          description: The label or claim whose value is a cluster's domain.
                          maxLength: 316
                          pattern: >-
                            ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                          type: string
                        topologyKeyType:
                          description: Whether `topologyKey` names a label or a claim.
                          enum:
                          - Label
                          - Claim
                          type: string
                        whenUnsatisfiable:
                          default: ScheduleAnyway
                          description: "`DoNotSchedule` rejects clusters that lack the key, and selects too few clusters rather than add one beyond `maxSkew`. `ScheduleAnyway` only favours the emptier domains."
                          enum:
                          - DoNotSchedule
                          - ScheduleAnyway
                          type: string
                      required:
                      - topologyKey
                      - topologyKeyType
                      type: object
                    maxItems: 8
                    type: array
                type: object
              stableGroups:
                description: "Keeps each cluster in its decision group, so that a rollout's waves keep their members. Groups are cut anew only in a rebalance, when `decisionStrategy` changes and when a named group appears. Defaults to true with `sortBy: Score`, and otherwise to the controller's `--stable-groups`. A Placewright extension."
                type: boolean
              sticky:
                description: >-
                  Keeps a selected cluster for as long as it is eligible, however well others
                  rank. A new value of the annotation `placewright/rebalance` ranks them all afresh,
                  once. Off by default. A Placewright extension.
                type: boolean
              tolerations:
                description: The taints that this placement puts up with.
                items:
                  properties:
                    effect:
                      description: The taint's effect. Leave it out to tolerate every effect.
                      enum:
                      - NoSelect
                      - PreferNoSelect
                      - NoSelectIfNew
                      type: string
                    key:
                      description: >-
                        The taint's key. Leave it out, with the operator `Exists`, to tolerate every
                        key.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                    operator:
                      default: Equal
                      description: "`Equal` tolerates a taint that has `value`; `Exists` tolerates any value. Any other word tolerates nothing."
                      type: string
                    tolerationSeconds:
                      description: >-
                        How long after the taint's `timeAdded` the toleration ends. Without it, it
                        never does.
                      format: int64
                      type: integer
                    value:
                      description: The taint's value, for the operator `Equal`.
                      maxLength: 1024
                      type: string
                  type: object
                type: array
              values:
                description: >-
                  Settings for each cluster, at most 64, written in CEL. Each entry's `reason` is
                  then a JSON object of at most 1 KiB that has them by name. A Placewright
                  extension.
                items:
                  properties:
                    expression:
                      description: >-
                        A CEL expression over the variables `managedCluster` and `group`, which has
                        `index` and `name`. It gives a string, a number or a boolean. On an error the
                        cluster keeps its last value.
                      minLength: 1
                      type: string
                    name:
                      description: >-
                        The value's key in each entry's `reason`. Unique within the placement, and
                        neither `replicas` nor `leaving`.
                      minLength: 1
                      type: string
                  required:
                  - name
                  - expression
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            description: What is published, and whether it meets the request.
            properties:
              clusters:
                default: ""
                description: >-
                  The first few clusters of the published decision, for `kubectl get`. Programs
                  should read the decisions.
                type: string
              conditions:
                description: "`PlacementSatisfied` says whether the placement has the clusters that it asks for, and if not, why. `PlacementMisconfigured` names a field that is wrong."
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, in words for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The `metadata.generation` that this condition describes.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause, as one CamelCase word for programs to test.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect that this condition reports on.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              decisionGroups:
                description: The groups of the published decision, in order.
                items:
                  properties:
                    clusterCount:
                      default: 0
                      description: How many clusters the group holds.
                      format: int32
                      type: integer
                    decisionGroupIndex:
                      description: The group's position, from 0.
                      format: int32
                      type: integer
                    decisionGroupName:
                      description: The `groupName` that took these clusters; empty for the remaining ones.
                      type: string
                    decisions:
                      description: The names of the PlacementDecisions that hold the group's clusters.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              lastScoreUpdateTime:
                description: >-
                  When the decision was last updated, if the placement publishes scores.
                  `scoreRateLimit` counts from here after a restart.
                format: date-time
                type: string
              numberOfSelectedClusters:
                description: How many clusters the published decision holds.
                format: int32
                type: integer
              replicas:
                description: >-
                  How many of `spec.replicas.total` the published decision gives to its selected
                  clusters.
                format: int32
                type: integer
              selector:
                description: >-
                  Selects the placement's decisions. An autoscaler refuses an object without a
                  selector.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas.total
        statusReplicasPath: .status.replicas
      status: {}
