{{- $lease := include "placewright.lease" . -}}
{{- $runningLease := include "placewright.runningLease" . | default $lease -}}
{{- if not (include "placewright.hubIsVisible" .) -}}
# Rendered without a look at the hub. If OCM runs there, read docs/moving-from-ocm.md before you apply this.
{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "placewright.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
  annotations:
    placewright/lease: {{ $lease | quote }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- /* Old and new pods may run side by side only if one Lease keeps them apart. */}}
    {{- if and (eq $lease $runningLease) (not .Values.controller.disableLeaderElection) }}
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "placewright.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "placewright.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "placewright.name" . }}
      {{- range $key := list "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "placewright.selectorLabels" . | nindent 14 }}
        {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: controller
          image: {{ include "placewright.image" . | quote }}
          {{- /* A bare name would be looked up on Docker Hub, where it isn't ours. */}}
          imagePullPolicy: {{ eq .Values.image.repository "placewright" | ternary "Never" .Values.image.pullPolicy }}
          command: [/placewright]
          args:
            {{- include "placewright.args" . | nindent 12 }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          ports:
            - name: https
              containerPort: {{ splitList ":" .Values.controller.listen | last }}
          livenessProbe:
            httpGet:
              path: /livez
              port: https
              scheme: HTTPS
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: https
              scheme: HTTPS
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- with compact (list (and .Values.tlsSecret "tls") (and .Values.kubeconfigSecret "hub")) }}
          volumeMounts:
            {{- range . }}
            - name: {{ . }}
              mountPath: /etc/placewright/{{ . }}
              readOnly: true
            {{- end }}
      volumes:
        {{- with $.Values.tlsSecret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with $.Values.kubeconfigSecret }}
        - name: hub
          secret:
            secretName: {{ quote . }}
        {{- end }}
      {{- end }}
