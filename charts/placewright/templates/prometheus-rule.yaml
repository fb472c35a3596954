{{- if .Values.prometheusRule.enabled -}}
{{- $name := include "placewright.name" . -}}
{{- $selector := printf "job=%q,namespace=%q" $name .Release.Namespace -}}
{{- $group := first (.Files.Get "files/alerts.yaml" | replace `job="placewright"` $selector | fromYaml).groups -}}
{{- $rules := list -}}
{{- range $group.rules -}}
  {{- if not (has .alert $.Values.prometheusRule.disabledAlerts) }}{{ $rules = append $rules . }}{{ end -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) (.Values.prometheusRule.labels | default dict) (include "placewright.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  groups:
    - name: {{ $group.name }}
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}
