{{- if (.Values.grafanaDashboard).enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "placewright.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) (.Values.grafanaDashboard.labels | default dict) (include "placewright.labels" . | fromYaml) | toYaml | nindent 4 }}
data:
  placewright.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
