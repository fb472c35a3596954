{{- /* Each of these rights comes only with the job that needs it. */ -}}
{{- $name := include "placewright.name" . -}}
{{- $profiles := .Values.controller.clusterProfiles -}}
{{- $twins := has "SIGPlacementDecision=true" (.Values.controller.featureGates | default list) -}}
{{- $monitors := include "placewright.mayMonitor" . -}}
{{- $argocd := .Values.controller.argocdNamespace -}}
{{- $refreshesEverywhere := and .Values.controller.refreshArgocd (not $argocd) -}}
{{- if or $profiles $twins $monitors $refreshesEverywhere -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-other-systems
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
rules:
  {{- if or $monitors $profiles }}
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters, managedclusters/status]
    verbs: [patch]
  {{- end }}
  {{- if $monitors }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [managed-cluster-lease]
    verbs: [get, list, watch]
  {{- end }}
  {{- if $profiles }}
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters]
    verbs: [create, delete]
  # To tell a profile's deletion from that of its CRD.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [clusterprofiles.multicluster.x-k8s.io]
    verbs: [get]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [clusterprofiles]
    verbs: [get, list, watch]
  {{- end }}
  {{- if $twins }}
  - apiGroups: [multicluster.x-k8s.io]
    resources: [placementdecisions]
    verbs: [list, watch, create, patch, delete]
  {{- end }}
  {{- if $refreshesEverywhere }}
  - apiGroups: [argoproj.io]
    resources: [applicationsets]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-other-systems
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-other-systems
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
{{- if and .Values.controller.refreshArgocd $argocd }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-refresh
  namespace: {{ $argocd | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applicationsets]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-refresh
  namespace: {{ $argocd | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-refresh
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
