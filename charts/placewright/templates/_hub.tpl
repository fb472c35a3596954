{{/*
What the chart can tell about the hub. Each template gives text for yes and nothing for no.

`lookup` finds nothing under `helm template` and Argo CD. Argo CD does pass the hub's API versions, so those decide there.
*/}}

{{- define "placewright.hubIsVisible" -}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}yes{{ end -}}
{{- end -}}

{{/* One of OCM's APIs that this chart never installs, so that the answer is the same before and after an install. */}}
{{- define "placewright.ocmApi" -}}
{{- if .Capabilities.APIVersions.Has "operator.open-cluster-management.io/v1/ClusterManager" -}}
ClusterManager
{{- else if .Capabilities.APIVersions.Has "work.open-cluster-management.io/v1/ManifestWork" -}}
ManifestWork
{{- else if .Capabilities.APIVersions.Has "work.open-cluster-management.io/v1/AppliedManifestWork" -}}
  {{- /* A managed cluster, which serves that group too. */ -}}
{{- else if .Capabilities.APIVersions.Has "work.open-cluster-management.io/v1" -}}
ManifestWork
{{- end -}}
{{- end -}}

{{/* The sign that OCM's operator keeps a placement controller running. */}}
{{- define "placewright.ocmOperator" -}}
{{- if not (include "placewright.hubIsVisible" .) -}}
  {{- with include "placewright.ocmApi" . }}it serves OCM's {{ . }} API{{ end -}}
{{- else if lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "clustermanagers.operator.open-cluster-management.io" -}}
  {{- with (lookup "operator.open-cluster-management.io/v1" "ClusterManager" "" "").items -}}
    it has the ClusterManager {{ (first .).metadata.name }}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* A held Lease named like ours in another namespace: OCM in hosted mode or without its operator, or another release. */}}
{{- define "placewright.rivalLease" -}}
{{- $name := include "placewright.leaseName" . -}}
{{- $namespace := include "placewright.leaseNamespace" . -}}
{{- $rival := "" -}}
{{- range (lookup "coordination.k8s.io/v1" "Lease" "" "").items -}}
  {{- if and (eq .metadata.name $name) (ne .metadata.namespace $namespace) (dig "spec" "holderIdentity" "" .) -}}
    {{- $rival = printf "%s/%s" .metadata.namespace $name -}}
  {{- end -}}
{{- end -}}
{{- if ne $rival (include "placewright.runningLease" .) }}{{ $rival }}{{ end -}}
{{- end -}}

{{/* The flags of the other Placewright schedulers that run on the hub, as JSON by their Leases. */}}
{{- define "placewright.otherSchedulers" -}}
{{- $own := list (include "placewright.lease" .) (include "placewright.runningLease" .) -}}
{{- $others := dict -}}
{{- range (lookup "coordination.k8s.io/v1" "Lease" "" "").items -}}
  {{- $lease := printf "%s/%s" .metadata.namespace .metadata.name -}}
  {{- $holder := dig "spec" "holderIdentity" "" . -}}
  {{- $said := dig "metadata" "annotations" "placewright/settings" "{}" . | fromJson -}}
  {{- if and $holder (eq $holder (toString $said.holder)) (kindIs "map" $said.flags) (not (has $lease $own)) -}}
    {{- $_ := set $others $lease $said.flags -}}
  {{- end -}}
{{- end -}}
{{- toJson $others -}}
{{- end -}}

{{/* The Lease that this release took before the present upgrade. */}}
{{- define "placewright.runningLease" -}}
{{- lookup "apps/v1" "Deployment" .Release.Namespace (include "placewright.name" .) | dig "metadata" "annotations" "placewright/lease" "" -}}
{{- end -}}

{{/* Takes (list $ NAME). A CRD that an uninstall left behind still names its release, so a reinstall takes it back. */}}
{{- define "placewright.installsCrd" -}}
{{- $root := first . -}}
{{- $install := toString $root.Values.crds.install -}}
{{- if ne $install "auto" -}}
  {{- if eq $install "true" }}yes{{ end -}}
{{- else if include "placewright.hubIsVisible" $root -}}
  {{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" (last .) -}}
  {{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $crd -}}
  {{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $crd -}}
  {{- $ours := and (eq $release $root.Release.Name) (eq $namespace $root.Release.Namespace) -}}
  {{- if or (not $crd) (and $ours (not (include "placewright.ocmOperator" $root))) }}yes{{ end -}}
{{- else if not (include "placewright.ocmApi" $root) -}}
yes
{{- end -}}
{{- end -}}

{{/* Whether OCM's hub components decide who may do what. Its webhook shows that in hosted mode too. */}}
{{- define "placewright.ocmGuardsHub" -}}
{{- $webhook := "managedclustersetbindingvalidators.admission.cluster.open-cluster-management.io" -}}
{{- if not (include "placewright.hubIsVisible" .) -}}
  {{- include "placewright.ocmApi" . -}}
{{- else if lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" $webhook -}}
yes
{{- end -}}
{{- end -}}

{{/* Takes (list $ KEY), for a key with `install`. Values that are reused from an older release may lack it. */}}
{{- define "placewright.installsWithoutOcm" -}}
{{- $root := first . -}}
{{- $install := get $root.Values (last .) | default dict | dig "install" "auto" | toString -}}
{{- if or (eq $install "true") (and (eq $install "auto") (not (include "placewright.ocmGuardsHub" $root))) }}yes{{ end -}}
{{- end -}}

{{- define "placewright.installsAdmissionPolicy" -}}
{{- include "placewright.installsWithoutOcm" (list . "admissionPolicy") -}}
{{- end -}}

{{/* Without a look at the hub, a new install can't be told from an upgrade, which must change no behaviour. */}}
{{- define "placewright.monitorsClusters" -}}
{{- $wanted := dig "monitorClusters" "auto" .Values.controller | toString -}}
{{- $ocm := or (include "placewright.ocmGuardsHub" .) (include "placewright.ocmApi" .) .Values.ocm.controllerOff .Values.controller.claimedOnly -}}
{{- $running := lookup "apps/v1" "Deployment" .Release.Namespace (include "placewright.name" .) -}}
{{- if ne $wanted "auto" -}}
  {{- if eq $wanted "true" }}yes{{ end -}}
{{- else if $ocm -}}
{{- else if $running -}}
  {{- range $running.spec.template.spec.containers }}{{ if has "--monitor-clusters" (.args | default list) }}yes{{ end }}{{ end -}}
{{- else if and .Release.IsInstall (include "placewright.hubIsVisible" .) -}}
yes
{{- end -}}
{{- end -}}

{{/* The clusters with the label placewright/monitored need no flag, so the rights come wherever OCM's hub doesn't run. */}}
{{- define "placewright.mayMonitor" -}}
{{- $ocm := or (include "placewright.ocmGuardsHub" .) (include "placewright.ocmApi" .) -}}
{{- if or (include "placewright.monitorsClusters" .) (not $ocm) }}yes{{ end -}}
{{- end -}}
