{{/* Short enough for the longest suffix to fit in 63 characters. */}}
{{- define "placewright.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 48 | trimSuffix "-" -}}
{{- end -}}

{{- define "placewright.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "placewright.labels" -}}
{{ include "placewright.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end -}}

{{- define "placewright.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end -}}

{{- define "placewright.leaseName" -}}
{{ if .Values.controller.claimedOnly }}{{ .Values.controller.schedulerName }}{{ else }}placement{{ end }}-lock
{{- end -}}

{{- define "placewright.leaseNamespace" -}}
{{ .Values.controller.namespace | default .Release.Namespace }}
{{- end -}}

{{/* What keeps this release's pods from writing at once. */}}
{{- define "placewright.lease" -}}
{{- if .Values.controller.disableLeaderElection -}}
none
{{- else -}}
{{ include "placewright.leaseNamespace" . }}/{{ include "placewright.leaseName" . }}
{{- end -}}
{{- end -}}

{{/* Each key of `controller` is a flag. Numbers go through toJson, which never writes 1000000 as 1e+06. */}}
{{- define "placewright.args" -}}
{{- $args := list "controller" (printf "--namespace=%s" (include "placewright.leaseNamespace" .)) -}}
{{- $flags := omit .Values.controller "namespace" "monitorClusters" -}}
{{- range $key, $value := $flags -}}
  {{- $flag := eq $key "verbosity" | ternary "-v" (printf "--%s" (kebabcase $key)) -}}
  {{- if kindIs "bool" $value -}}
    {{- if $value -}}
      {{- $args = append $args $flag -}}
    {{- else if not (has $key (list "claimedOnly" "disableLeaderElection" "refreshArgocd")) -}}
      {{- $args = append $args (printf "%s=false" $flag) -}}
    {{- end -}}
  {{- else if kindIs "slice" $value -}}
    {{- if $value }}{{ $args = append $args (printf "%s=%s" $flag (join "," $value)) }}{{ end -}}
  {{- else if kindIs "string" $value -}}
    {{- $args = append $args (printf "%s=%s" $flag $value) -}}
  {{- else if not (kindIs "invalid" $value) -}}
    {{- $args = append $args (printf "%s=%s" $flag (toJson $value)) -}}
  {{- end -}}
{{- end -}}
{{- if include "placewright.monitorsClusters" . }}{{ $args = append $args "--monitor-clusters" }}{{ end -}}
{{- if .Values.tlsSecret }}{{ $args = append $args "--cert-dir=/etc/placewright/tls" }}{{ end -}}
{{- if .Values.kubeconfigSecret }}{{ $args = append $args "--kubeconfig=/etc/placewright/hub/kubeconfig" }}{{ end -}}
{{- toYaml $args -}}
{{- end -}}

{{/* Takes (list SCHEDULER_NAME GRANT_REQUESTS). Without a value, only the scheduler named placewright does. */}}
{{- define "placewright.grantsRequests" -}}
{{- $value := toString (last .) -}}
{{- if has $value (list "" "<nil>") | ternary (eq (first .) "placewright") (ne $value "false") }}yes{{ end -}}
{{- end -}}
