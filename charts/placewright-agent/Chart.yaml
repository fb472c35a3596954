apiVersion: v2
name: placewright-agent
description: Publishes a managed cluster's free resources to the hub, as scores that placements can rank by
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.19.0-0"
keywords:
  - multi-cluster
  - open-cluster-management
  - placement
annotations:
  artifacthub.io/license: Apache-2.0
