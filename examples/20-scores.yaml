# How much each cluster has free, from -100 (nothing) to 100 (plenty). On a real hub a score agent keeps these current.
apiVersion: cluster.open-cluster-management.io/v1alpha1
kind: AddOnPlacementScore
metadata:
  name: resource-usage-score
  namespace: prod-eu-1
status:
  scores:
    - {name: cpuClusterAvailable, value: 35}
    - {name: memClusterAvailable, value: 20}
    - {name: gpuClusterAvailable, value: 80}
---
apiVersion: cluster.open-cluster-management.io/v1alpha1
kind: AddOnPlacementScore
metadata:
  name: resource-usage-score
  namespace: prod-eu-2
status:
  scores:
    - {name: cpuClusterAvailable, value: -10}
    - {name: memClusterAvailable, value: 5}
    - {name: gpuClusterAvailable, value: 40}
---
apiVersion: cluster.open-cluster-management.io/v1alpha1
kind: AddOnPlacementScore
metadata:
  name: resource-usage-score
  namespace: prod-us-1
status:
  scores:
    - {name: cpuClusterAvailable, value: 60}
    - {name: memClusterAvailable, value: 55}
    - {name: gpuClusterAvailable, value: 65}
---
apiVersion: cluster.open-cluster-management.io/v1alpha1
kind: AddOnPlacementScore
metadata:
  name: resource-usage-score
  namespace: prod-us-2
status:
  scores:
    - {name: cpuClusterAvailable, value: 15}
    - {name: memClusterAvailable, value: 30}
    - {name: gpuClusterAvailable, value: 10}
---
apiVersion: cluster.open-cluster-management.io/v1alpha1
kind: AddOnPlacementScore
metadata:
  name: resource-usage-score
  namespace: prod-ap-1
status:
  scores:
    - {name: cpuClusterAvailable, value: -45}
    - {name: memClusterAvailable, value: -30}
    - {name: gpuClusterAvailable, value: -60}
---
apiVersion: cluster.open-cluster-management.io/v1alpha1
kind: AddOnPlacementScore
metadata:
  name: resource-usage-score
  namespace: prod-ap-2
status:
  scores:
    - {name: cpuClusterAvailable, value: 70}
    - {name: memClusterAvailable, value: 45}
    - {name: gpuClusterAvailable, value: -100}
---
apiVersion: cluster.open-cluster-management.io/v1alpha1
kind: AddOnPlacementScore
metadata:
  name: resource-usage-score
  namespace: staging-eu-1
status:
  scores:
    - {name: cpuClusterAvailable, value: 75}
    - {name: memClusterAvailable, value: 80}
    - {name: gpuClusterAvailable, value: 90}
---
apiVersion: cluster.open-cluster-management.io/v1alpha1
kind: AddOnPlacementScore
metadata:
  name: resource-usage-score
  namespace: staging-us-1
status:
  scores:
    - {name: cpuClusterAvailable, value: 50}
    - {name: memClusterAvailable, value: 40}
    - {name: gpuClusterAvailable, value: -100}
