{{- /* For the commands that read the whole hub. The chart binds it to no one. */ -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "placewright.name" . }}-reader
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
rules:
  - apiGroups: [cluster.open-cluster-management.io]
    resources:
      - addonplacementscores
      - managedclusters
      - managedclustersetbindings
      - managedclustersets
      - placementdecisions
      - placements
    verbs: [get, list, watch]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [placewright-settings]
    verbs: [get, list, watch]
---
{{- /* It stands apart, since a ManifestWork can hold a Secret, and an Application a password. */}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "placewright.name" . }}-report-reader
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list]
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [list]
