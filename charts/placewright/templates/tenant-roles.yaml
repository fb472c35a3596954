{{- if include "placewright.installsWithoutOcm" (list . "tenantRoles") -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "placewright.name" . }}-tenant-edit
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  # Nothing else: whoever writes a decision can grant itself room, and whoever binds a set can take its clusters.
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placements]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placements/scale]
    verbs: [update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "placewright.name" . }}-tenant-view
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclustersetbindings, placementdecisions, placements, placements/scale]
    verbs: [get, list, watch]
{{- end }}
