{{- /*
Templates rather than a crds/ folder, which Helm never upgrades. Deleting a CRD deletes every placement and
decision, and so every workload: the annotations tell Helm and Argo CD never to do that.
*/ -}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" -}}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if include "placewright.installsCrd" (list $ $crd.metadata.name) }}
{{- $metadata := dict "annotations" $keep "labels" (include "placewright.labels" $ | fromYaml) }}
---
{{ merge $crd (dict "metadata" $metadata) | toYaml }}
{{- end }}
{{- end }}
