{{- $secrets := dict "hub" .Values.hubKubeconfigSecret -}}
{{- with .Values.kubeconfigSecret }}{{ $_ := set $secrets "managed" . }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "placewright-agent.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "placewright-agent.labels" . | nindent 4 }}
spec:
  # Scores outlive a restart, so one replica is enough. In an upgrade the old pod stays until the new one has written.
  replicas: 1
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "placewright-agent.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "placewright-agent.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "placewright-agent.name" . }}
      automountServiceAccountToken: {{ empty .Values.kubeconfigSecret }}
      {{- range $key := list "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: agent
          image: {{ include "placewright-agent.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/placewright]
          args:
            {{- include "placewright-agent.args" . | nindent 12 }}
          ports:
            - name: probes
              containerPort: {{ splitList ":" .Values.agent.listen | last }}
          livenessProbe:
            httpGet:
              path: /healthz
              port: probes
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: probes
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            {{- range $name, $_ := $secrets }}
            - name: {{ $name }}
              mountPath: /etc/placewright/{{ $name }}
              readOnly: true
            {{- end }}
      volumes:
        {{- range $name, $secret := $secrets }}
        - name: {{ $name }}
          secret:
            secretName: {{ quote $secret }}
        {{- end }}
