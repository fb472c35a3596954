apiVersion: v1
kind: Service
metadata:
  name: {{ include "placewright.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "placewright.selectorLabels" . | nindent 4 }}
  ports:
    - name: https
      port: 8443
      targetPort: https
