{{- if .Values.serviceMonitor.enabled -}}
{{- $name := include "placewright.name" . -}}
{{- /* Prometheus sends this token, which can read metrics and nothing else, rather than its own. */ -}}
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: {{ $name }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
  annotations:
    kubernetes.io/service-account.name: {{ $name }}-metrics
    {{- /* Kubernetes deletes a token Secret that arrives before its ServiceAccount. */}}
    argocd.argoproj.io/sync-wave: "1"
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict) (.Values.serviceMonitor.labels | default dict) (include "placewright.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "placewright.selectorLabels" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials:
          name: {{ $name }}-metrics
          key: token
      tlsConfig:
        {{- .Values.serviceMonitor.tlsConfig | default (dict "insecureSkipVerify" true) | toYaml | nindent 8 }}
{{- end }}
