{{- if and .Values.podDisruptionBudget.enabled (gt (int .Values.replicas) 1) -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "placewright.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "placewright.selectorLabels" . | nindent 6 }}
{{- end }}
