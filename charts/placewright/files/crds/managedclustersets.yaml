---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: managedclustersets.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  names:
    kind: ManagedClusterSet
    listKind: ManagedClusterSetList
    plural: managedclustersets
    shortNames:
    - mclset
    - mclsets
    singular: managedclusterset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="ClusterSetEmpty")].status
      name: Empty
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          A group of clusters. Placements can select them once a ManagedClusterSetBinding
          brings the set into their namespace.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            default:
              clusterSelector:
                selectorType: ExclusiveClusterSetLabel
            description: Which clusters the set holds.
            properties:
              clusterSelector:
                default:
                  selectorType: ExclusiveClusterSetLabel
                description: The rule by which clusters belong to the set.
                properties:
                  labelSelector:
                    description: >-
                      The members of a set of type `LabelSelector`. `{}` is every cluster; leaving it
                      out is none.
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
                  selectorType:
                    default: ExclusiveClusterSetLabel
                    description: "`ExclusiveClusterSetLabel` takes the clusters whose label `cluster.open-cluster-management.io/clusterset` is the set's name. `LabelSelector` takes those that match `labelSelector`."
                    enum:
                    - ExclusiveClusterSetLabel
                    - LabelSelector
                    type: string
                required:
                - selectorType
                type: object
              managedNamespaces:
                description: >-
                  Namespaces that should exist on the set's clusters. Placewright does not act on
                  them.
                items:
                  properties:
                    name:
                      description: The namespace's name.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            description: The set's state. Placewright neither writes it nor acts on it.
            properties:
              conditions:
                description: What other controllers report about the set.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
