{{- /* The objects of files/agent.yaml, which `placewright join` installs too, with the values filled in. */ -}}
{{- $text := .Files.Get "files/agent.yaml" | replace "CHART" .Chart.Name -}}
{{- $text = $text | replace "NAMESPACE" .Release.Namespace | replace "RELEASE" .Release.Name -}}
{{- $text = $text | replace "AGENT" (include "placewright-agent.name" .) | replace "SECRET" .Values.hubKubeconfigSecret -}}
{{- $labels := include "placewright-agent.labels" . | fromYaml -}}
{{- $objects := dict -}}
{{- range splitList "\n---" $text -}}
  {{- $object := fromYaml . -}}
  {{- $_ := set $object.metadata "labels" $labels -}}
  {{- $_ := set $objects $object.kind $object -}}
{{- end -}}

{{- $pod := $objects.Deployment.spec.template -}}
{{- $_ := set $pod.metadata "labels" (merge (deepCopy $labels) (.Values.podLabels | default dict)) -}}
{{- with .Values.podAnnotations }}{{ $_ := set $pod.metadata "annotations" . }}{{ end -}}
{{- $_ := set $pod.spec "securityContext" .Values.podSecurityContext -}}
{{- range $key := list "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" -}}
  {{- with get $.Values $key }}{{ $_ := set $pod.spec $key . }}{{ end -}}
{{- end -}}

{{- $container := first $pod.spec.containers -}}
{{- $_ := set $container "image" (include "placewright-agent.image" .) -}}
{{- /* A node would look for the bare name on Docker Hub, where it isn't ours. */ -}}
{{- $_ := set $container "imagePullPolicy" (eq .Values.image.repository "placewright" | ternary "Never" .Values.image.pullPolicy) -}}
{{- $_ := set $container "args" (include "placewright-agent.args" . | fromYamlArray) -}}
{{- $_ := set $container "resources" .Values.resources -}}
{{- $_ := set $container "securityContext" .Values.securityContext -}}
{{- $_ := set (first $container.ports) "containerPort" (splitList ":" .Values.agent.listen | last | atoi) -}}

{{- /* The agent gets only the rights that its flags call for. */ -}}
{{- if not .Values.agent.reportStatus -}}
  {{- $_ := set $objects.ClusterRole "rules" (initial $objects.ClusterRole.rules) -}}
{{- end -}}
{{- if not .Values.agent.renewToken }}{{ $objects = omit $objects "Role" "RoleBinding" }}{{ end -}}
{{- with .Values.kubeconfigSecret -}}
  {{- $objects = omit $objects "ClusterRole" "ClusterRoleBinding" -}}
  {{- $mount := dict "name" "managed" "mountPath" "/etc/placewright/managed" "readOnly" true -}}
  {{- $volume := dict "name" "managed" "secret" (dict "secretName" .) -}}
  {{- $_ := set $container "volumeMounts" (append $container.volumeMounts $mount) -}}
  {{- $_ := set $pod.spec "volumes" (append $pod.spec.volumes $volume) -}}
  {{- $_ := set $pod.spec "automountServiceAccountToken" false -}}
{{- end -}}

{{- range $objects }}
---
{{ toYaml . }}
{{- end }}
