# Four clusters, as a fleet manager publishes them. docs/sig-multicluster.md shows how to use them.
---
apiVersion: multicluster.x-k8s.io/v1alpha1
kind: ClusterProfile
metadata:
  name: berlin
  namespace: fleet
  labels: {env: prod}
spec:
  clusterManager: {name: my-fleet-manager}
status:
  version: {kubernetes: v1.34.3}
  properties:
    - {name: region, value: eu}
---
apiVersion: multicluster.x-k8s.io/v1alpha1
kind: ClusterProfile
metadata:
  name: dublin
  namespace: fleet
  labels: {env: prod}
spec:
  clusterManager: {name: my-fleet-manager}
status:
  version: {kubernetes: v1.34.3}
  properties:
    - {name: region, value: eu}
---
apiVersion: multicluster.x-k8s.io/v1alpha1
kind: ClusterProfile
metadata:
  name: ohio
  namespace: fleet
  labels: {env: prod}
spec:
  clusterManager: {name: my-fleet-manager}
status:
  version: {kubernetes: v1.34.3}
  properties:
    - {name: region, value: us}
---
apiVersion: multicluster.x-k8s.io/v1alpha1
kind: ClusterProfile
metadata:
  name: lab
  namespace: fleet
  labels: {env: dev}
spec:
  clusterManager: {name: my-fleet-manager}
status:
  version: {kubernetes: v1.34.3}
  properties:
    - {name: region, value: eu}
