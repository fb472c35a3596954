# Six production clusters in three regions, and two for staging.
# On a real hub each cluster's agent reports the status. `cargo xtask demo` and `placewright plan` take it from here;
# `kubectl apply` ignores it.
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: prod-eu-1
  labels:
    cluster.open-cluster-management.io/clusterset: production
    env: prod
    region: eu-west
    zone: eu-west-a
spec:
  hubAcceptsClient: true
status:
  conditions:
    - {type: ManagedClusterConditionAvailable, status: "True", reason: Example, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  version: {kubernetes: v1.34.1}
  clusterClaims:
    - {name: platform.open-cluster-management.io, value: AWS}
    - {name: kubeversion.open-cluster-management.io, value: v1.34.1}
  capacity: {cpu: "256", memory: 1024Gi, nvidia.com/gpu: "32"}
  allocatable: {cpu: "240", memory: 960Gi, nvidia.com/gpu: "32"}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: prod-eu-2
  labels:
    cluster.open-cluster-management.io/clusterset: production
    env: prod
    region: eu-west
    zone: eu-west-b
spec:
  hubAcceptsClient: true
status:
  conditions:
    - {type: ManagedClusterConditionAvailable, status: "True", reason: Example, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  version: {kubernetes: v1.33.5}
  clusterClaims:
    - {name: platform.open-cluster-management.io, value: AWS}
    - {name: kubeversion.open-cluster-management.io, value: v1.33.5}
  capacity: {cpu: "192", memory: 768Gi, nvidia.com/gpu: "16"}
  allocatable: {cpu: "180", memory: 720Gi, nvidia.com/gpu: "16"}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: prod-us-1
  labels:
    cluster.open-cluster-management.io/clusterset: production
    env: prod
    region: us-east
    zone: us-east-a
spec:
  hubAcceptsClient: true
status:
  conditions:
    - {type: ManagedClusterConditionAvailable, status: "True", reason: Example, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  version: {kubernetes: v1.34.1}
  clusterClaims:
    - {name: platform.open-cluster-management.io, value: AWS}
    - {name: kubeversion.open-cluster-management.io, value: v1.34.1}
  capacity: {cpu: "384", memory: 1536Gi, nvidia.com/gpu: "32"}
  allocatable: {cpu: "360", memory: 1440Gi, nvidia.com/gpu: "32"}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: prod-us-2
  labels:
    cluster.open-cluster-management.io/clusterset: production
    env: prod
    region: us-east
    zone: us-east-b
spec:
  hubAcceptsClient: true
status:
  conditions:
    - {type: ManagedClusterConditionAvailable, status: "True", reason: Example, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  version: {kubernetes: v1.33.5}
  clusterClaims:
    - {name: platform.open-cluster-management.io, value: GCP}
    - {name: kubeversion.open-cluster-management.io, value: v1.33.5}
  capacity: {cpu: "128", memory: 512Gi, nvidia.com/gpu: "8"}
  allocatable: {cpu: "120", memory: 480Gi, nvidia.com/gpu: "8"}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: prod-ap-1
  labels:
    cluster.open-cluster-management.io/clusterset: production
    env: prod
    region: ap-south
    zone: ap-south-a
spec:
  hubAcceptsClient: true
status:
  conditions:
    - {type: ManagedClusterConditionAvailable, status: "True", reason: Example, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  version: {kubernetes: v1.32.9}
  clusterClaims:
    - {name: platform.open-cluster-management.io, value: GCP}
    - {name: kubeversion.open-cluster-management.io, value: v1.32.9}
  capacity: {cpu: "96", memory: 384Gi, nvidia.com/gpu: "8"}
  allocatable: {cpu: "90", memory: 360Gi, nvidia.com/gpu: "8"}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: prod-ap-2
  labels:
    cluster.open-cluster-management.io/clusterset: production
    env: prod
    region: ap-south
    zone: ap-south-b
spec:
  hubAcceptsClient: true
status:
  conditions:
    - {type: ManagedClusterConditionAvailable, status: "True", reason: Example, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  version: {kubernetes: v1.33.5}
  clusterClaims:
    - {name: platform.open-cluster-management.io, value: Azure}
    - {name: kubeversion.open-cluster-management.io, value: v1.33.5}
  capacity: {cpu: "64", memory: 256Gi}
  allocatable: {cpu: "60", memory: 240Gi}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: staging-eu-1
  labels:
    cluster.open-cluster-management.io/clusterset: staging
    env: staging
    region: eu-west
    zone: eu-west-a
spec:
  hubAcceptsClient: true
status:
  conditions:
    - {type: ManagedClusterConditionAvailable, status: "True", reason: Example, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  version: {kubernetes: v1.34.1}
  clusterClaims:
    - {name: platform.open-cluster-management.io, value: AWS}
    - {name: kubeversion.open-cluster-management.io, value: v1.34.1}
  capacity: {cpu: "64", memory: 256Gi, nvidia.com/gpu: "16"}
  allocatable: {cpu: "60", memory: 240Gi, nvidia.com/gpu: "16"}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: staging-us-1
  labels:
    cluster.open-cluster-management.io/clusterset: staging
    env: staging
    region: us-east
    zone: us-east-a
spec:
  hubAcceptsClient: true
status:
  conditions:
    - {type: ManagedClusterConditionAvailable, status: "True", reason: Example, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  version: {kubernetes: v1.34.1}
  clusterClaims:
    - {name: platform.open-cluster-management.io, value: GCP}
    - {name: kubeversion.open-cluster-management.io, value: v1.34.1}
  capacity: {cpu: "32", memory: 128Gi}
  allocatable: {cpu: "30", memory: 120Gi}
