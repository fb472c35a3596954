{{- define "placewright-agent.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "placewright-agent.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end -}}

{{- define "placewright-agent.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end -}}

{{/* Each key of `agent` is a flag. Numbers go through toJson, which never writes 1000000 as 1e+06. */}}
{{- define "placewright-agent.args" -}}
{{- $_ := required "set agent.clusterName to this cluster's name on the hub" .Values.agent.clusterName -}}
{{- $args := list "agent" "--hub-kubeconfig=/etc/placewright/hub/kubeconfig" -}}
{{- range $key, $value := .Values.agent -}}
  {{- $flag := eq $key "verbosity" | ternary "-v" (printf "--%s" (kebabcase $key)) -}}
  {{- if kindIs "bool" $value -}}
    {{- if $value }}{{ $args = append $args $flag }}{{ end -}}
  {{- else if kindIs "slice" $value -}}
    {{- if $value }}{{ $args = append $args (printf "%s=%s" $flag (join "," $value)) }}{{ end -}}
  {{- else if kindIs "string" $value -}}
    {{- $args = append $args (printf "%s=%s" $flag $value) -}}
  {{- else if not (kindIs "invalid" $value) -}}
    {{- $args = append $args (printf "%s=%s" $flag (toJson $value)) -}}
  {{- end -}}
{{- end -}}
{{- if .Values.agent.renewToken -}}
  {{- if .Values.kubeconfigSecret }}{{ fail "agent.renewToken needs the agent to run in the cluster that it watches: unset it or kubeconfigSecret" }}{{ end -}}
  {{- $args = append $args (printf "--hub-secret=%s/%s" .Release.Namespace .Values.hubKubeconfigSecret) -}}
{{- end -}}
{{- if .Values.kubeconfigSecret }}{{ $args = append $args "--kubeconfig=/etc/placewright/managed/kubeconfig" }}{{ end -}}
{{- toYaml $args -}}
{{- end -}}
