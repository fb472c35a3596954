apiVersion: v1
items:
- apiVersion: cluster.open-cluster-management.io/v1
  kind: ManagedCluster
  metadata:
    creationTimestamp: "2026-12-25T13:16:09Z"
    generation: 1
    name: a
    resourceVersion: "233"
    uid: c1075bfa-c019-4886-b2f9-39df3c3e83e2
  status:
    allocatable:
      cpu: 4
      memory: 16Gi
    conditions:
    - lastTransitionTime: "2026-01-01T00:00:00Z"
      message: ""
      reason: Joined
      status: "True"
      type: ManagedClusterJoined
- apiVersion: cluster.open-cluster-management.io/v1beta1
  kind: Placement
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"cluster.open-cluster-management.io/v1beta1","kind":"Placement","metadata":{"annotations":{},"name":"web","namespace":"default"},"spec":{"affinity":{"with":[{"placement":"db"}]},"resourceRequests":{"cpu":4},"sortBy":"Name"}}
    creationTimestamp: "2026-12-25T13:16:06Z"
    generation: 1
    managedFields:
    - apiVersion: cluster.open-cluster-management.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:annotations:
            .: {}
            f:kubectl.kubernetes.io/last-applied-configuration: {}
        f:spec:
          .: {}
          f:affinity:
            .: {}
            f:with: {}
          f:resourceRequests:
            .: {}
            f:cpu: {}
          f:scoreRateLimit: {}
          f:sortBy: {}
      manager: kubectl-client-side-apply
      operation: Update
      time: "2026-12-25T13:16:06Z"
    - apiVersion: cluster.open-cluster-management.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:conditions:
            .: {}
            k:{"type":"PlacementSatisfied"}:
              .: {}
              f:lastTransitionTime: {}
              f:message: {}
              f:reason: {}
              f:status: {}
              f:type: {}
          f:lastScoreUpdateTime: {}
          f:numberOfSelectedClusters: {}
      manager: unknown
      operation: Update
      subresource: status
      time: "2026-12-25T13:16:06Z"
    name: web
    namespace: default
    resourceVersion: "231"
    uid: 128853ad-964d-46e3-a3fd-109fd2fcb9f3
  spec:
    affinity:
      with:
      - placement: db
        topologyKeyType: Label
    resourceRequests:
      cpu: 4
    scoreRateLimit: 1m
    sortBy: Name
  status:
    conditions:
    - lastTransitionTime: "2026-01-01T00:00:00Z"
      message: ""
      reason: AllDecisionsScheduled
      status: "True"
      type: PlacementSatisfied
    lastScoreUpdateTime: 2026-01-01T00:00:00é5Z
    numberOfSelectedClusters: 1
- apiVersion: cluster.open-cluster-management.io/v1beta1
  kind: PlacementDecision
  metadata:
    creationTimestamp: "2026-12-25T13:16:06Z"
    generation: 1
    labels:
      cluster.open-cluster-management.io/decision-group-index: "0"
      cluster.open-cluster-management.io/decision-group-name: canary
      cluster.open-cluster-management.io/placement: web
    managedFields:
    - apiVersion: cluster.open-cluster-management.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:metadata:
          f:labels:
            .: {}
            f:cluster.open-cluster-management.io/decision-group-index: {}
            f:cluster.open-cluster-management.io/decision-group-name: {}
            f:cluster.open-cluster-management.io/placement: {}
      manager: unknown
      operation: Update
      time: "2026-12-25T13:16:06Z"
    - apiVersion: cluster.open-cluster-management.io/v1beta1
      fieldsType: FieldsV1
      fieldsV1:
        f:status:
          .: {}
          f:decisions: {}
      manager: unknown
      operation: Update
      subresource: status
      time: "2026-12-25T13:16:06Z"
    name: web-decision-1
    namespace: default
    resourceVersion: "223"
    uid: 630a51b2-3460-4416-9dac-3a3d5a8bfb46
  status:
    decisions:
    - clusterName: a
      reason: ""
kind: List
metadata:
  resourceVersion: ""
