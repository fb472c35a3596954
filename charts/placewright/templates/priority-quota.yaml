{{- if and .Values.priorityClassQuota .Values.priorityClassName -}}
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "placewright.name" . }}-priority
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
spec:
  # It is there to admit the class, and must not limit other pods in the namespace.
  hard:
    pods: 1G
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [{{ .Values.priorityClassName | quote }}]
{{- end }}
