---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: managedclusters.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  names:
    kind: ManagedCluster
    listKind: ManagedClusterList
    plural: managedclusters
    shortNames:
    - mcl
    - mcls
    singular: managedcluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.hubAcceptsClient
      name: Hub Accepted
      type: boolean
    - jsonPath: .spec.managedClusterClientConfigs[*].url
      name: Managed Cluster URLs
      type: string
    - jsonPath: .status.conditions[?(@.type=="ManagedClusterJoined")].status
      name: Joined
      type: string
    - jsonPath: .status.conditions[?(@.type=="ManagedClusterConditionAvailable")].status
      name: Available
      type: string
    - jsonPath: .spec.taints[0].key
      name: First Taint
      type: string
    - jsonPath: .spec.taints
      name: Taints
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: >-
          A cluster that placements can select. Its labels, claims, taints and
          allocatable resources decide which ones do.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the hub's administrators say about the cluster.
            properties:
              hubAcceptsClient:
                description: >-
                  Whether the hub lets the cluster's registration agent in. Without it the
                  cluster can still be selected, but may rank last, and is not kept in a decision through
                  an outage.
                type: boolean
              leaseDurationSeconds:
                default: 60
                description: >-
                  Seconds between the heartbeats of the cluster's agent. After five without one,
                  the cluster is unreachable.
                format: int32
                type: integer
              managedClusterClientConfigs:
                description: Ways to reach the cluster's API server. Placewright never connects to them.
                items:
                  properties:
                    caBundle:
                      description: The certificates to trust at that address, in base64.
                      format: byte
                      type: string
                    url:
                      description: The address of the API server.
                      type: string
                  required:
                  - url
                  type: object
                type: array
              taints:
                description: Marks that keep placements off this cluster unless they tolerate them.
                items:
                  properties:
                    effect:
                      description: "What happens to a placement that does not tolerate the taint. `NoSelect`: it loses the cluster. `NoSelectIfNew`: it keeps the cluster if it has it, but cannot gain it. `PreferNoSelect`: it gains the cluster only when no other will do."
                      enum:
                      - NoSelect
                      - PreferNoSelect
                      - NoSelectIfNew
                      type: string
                    key:
                      description: The taint's name, in the form of a label key.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                    timeAdded:
                      description: >-
                        When the taint was set. `tolerationSeconds` counts from here; without this
                        time, a toleration that has a limit has already run out.
                      format: date-time
                      nullable: true
                      type: string
                    value:
                      description: What a toleration with the operator `Equal` compares.
                      maxLength: 1024
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                type: array
            type: object
          status:
            description: What the cluster reports about itself.
            properties:
              allocatable:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: >-
                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: >-
                  The resources that workloads may use, by name. A placement's `resourceRequests`
                  must fit in them, and the prioritizers `ResourceAllocatableCPU` and
                  `ResourceAllocatableMemory` rank by them.
                type: object
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: >-
                    ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: >-
                  The cluster's total resources, by name. The allocatable prioritizers score only
                  a resource that is listed here too.
                type: object
              clusterClaims:
                description: >-
                  Facts that the cluster states about itself, for claim selectors and topology
                  keys. Of two with one name, the last counts.
                items:
                  properties:
                    name:
                      description: The key by which selectors find the claim.
                      maxLength: 253
                      minLength: 1
                      type: string
                    value:
                      description: Any text.
                      maxLength: 1024
                      minLength: 1
                      type: string
                  type: object
                type: array
              conditions:
                description: >-
                  The cluster's state. A cluster that has yet to join may rank last. Otherwise
                  only taints and CEL expressions turn it into a reason to avoid the cluster.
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
              managedNamespaces:
                description: >-
                  Namespaces that the cluster's sets ask for on it. Placewright does not act on
                  them.
                items:
                  properties:
                    clusterSet:
                      description: The set that asks for the namespace.
                      type: string
                    conditions:
                      description: The namespace's state on the cluster.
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
                    name:
                      description: The namespace's name.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  - clusterSet
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - clusterSet
                - name
                x-kubernetes-list-type: map
              version:
                description: The versions of the cluster's software, which CEL expressions can test.
                properties:
                  kubernetes:
                    description: The Kubernetes version, such as `v1.34.3`.
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
