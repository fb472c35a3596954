---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placementdecisions.cluster.open-cluster-management.io
spec:
  group: cluster.open-cluster-management.io
  names:
    kind: PlacementDecision
    listKind: PlacementDecisionList
    plural: placementdecisions
    singular: placementdecision
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.cluster\.open-cluster-management\.io/placement
      name: Placement
      type: string
    - jsonPath: .metadata.labels.cluster\.open-cluster-management\.io/decision-group-index
      name: Group
      type: string
    - jsonPath: .metadata.labels.cluster\.open-cluster-management\.io/decision-group-name
      name: Group Name
      type: string
    - jsonPath: .status.decisions[0].clusterName
      name: First Cluster
      type: string
    - jsonPath: .status.decisions
      name: Clusters
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          A share of the clusters that a placement selected, normally at most 100. The
          whole decision is the union of the objects whose label
          `cluster.open-cluster-management.io/placement` is the placement's name. Placewright writes these objects and
          undoes edits to their clusters.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            description: The selected clusters. Absent until they are first written.
            properties:
              decisions:
                description: One entry a cluster, in the order that the placement's `sortBy` asks for.
                items:
                  properties:
                    clusterName:
                      description: The name of the ManagedCluster.
                      type: string
                    reason:
                      description: >-
                        Empty, or with the placement's `replicas` or `values`, a JSON object that has
                        the cluster's own. `placewright explain` tells why a cluster was selected.
                      type: string
                    score:
                      description: "The weighted sum of the placement's score expressions and listed prioritizers, without Steady and Spread. Present only with `sortBy: Score` or `publishScores`."
                      format: int64
                      type: integer
                  required:
                  - clusterName
                  - reason
                  type: object
                type: array
            required:
            - decisions
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
