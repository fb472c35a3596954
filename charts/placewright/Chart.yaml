apiVersion: v2
name: placewright
description: A multi-cluster placement controller for the Open Cluster Management Placement API
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords:
  - multi-cluster
  - open-cluster-management
  - placement
  - scheduler
annotations:
  artifacthub.io/license: Apache-2.0
