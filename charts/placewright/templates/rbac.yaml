{{- $name := include "placewright.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
rules:
  - apiGroups: [cluster.open-cluster-management.io]
    resources:
      - addonplacementscores
      - managedclusters
      - managedclustersetbindings
      - managedclustersets
    verbs: [list, watch]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placements]
    verbs: [get, list, watch]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placementdecisions]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placementdecisions/status, placements/status]
    verbs: [patch]
  # Some hubs ask for this before they accept a decision's owner reference.
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placements/finalizers]
    verbs: [update]
  # To learn whether a new copy runs.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list, watch]
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [list, watch]
  # To give way to a controller of the same scheduler that has its Lease elsewhere.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [placement-lock, {{ printf "%s-lock" .Values.controller.schedulerName | quote }}]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # To check who asks for /metrics and /debug.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-settings
  namespace: {{ include "placewright.leaseNamespace" . | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
rules:
  # The chart never makes this ConfigMap, so that no upgrade lifts a freeze.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [placewright-settings]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-settings
  namespace: {{ include "placewright.leaseNamespace" . | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-settings
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- if not .Values.controller.disableLeaderElection }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-lease
  namespace: {{ include "placewright.leaseNamespace" . | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "placewright.leaseName" . }}]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-lease
  namespace: {{ include "placewright.leaseNamespace" . | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-lease
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
