{{- /* Values that are reused from an older release lack the key. */ -}}
{{- if dig "enabled" false (.Values.priorityLevel | default dict) -}}
{{- $name := include "placewright.name" . -}}
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: {{ .Values.priorityLevel.shares | default 30 }}
    # Seats that are lent come back only after some seconds, and a burst would wait for them.
    lendablePercent: 0
    limitResponse:
      type: Queue
      queuing:
        queues: 16
        handSize: 4
        queueLengthLimit: 50
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $name }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: {{ $name }}
  # Before Kubernetes' own schema for all ServiceAccounts, which has 9000.
  matchingPrecedence: 1000
  distinguisherMethod:
    type: ByNamespace
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: {{ $name }}
            namespace: {{ .Release.Namespace | quote }}
      resourceRules:
        - verbs: ["*"]
          apiGroups: ["*"]
          resources: ["*"]
          namespaces: ["*"]
          clusterScope: true
{{- end }}
