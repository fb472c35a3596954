{{- if include "placewright.installsAdmissionPolicy" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "placewright.name" . }}-bindings
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [cluster.open-cluster-management.io]
        apiVersions: ["*"]
        resources: [managedclustersetbindings]
        operations: [CREATE, UPDATE]
  matchConditions:
    # An update that keeps the set grants nothing, and the garbage collector must be able to remove finalizers.
    - name: binds-a-set
      expression: >-
        oldObject == null || object.?spec.?clusterSet.orValue('') != oldObject.?spec.?clusterSet.orValue('')
  validations:
    - expression: object.?spec.?clusterSet.orValue('') == object.metadata.name
      message: a binding's name must equal its spec.clusterSet
      reason: Invalid
    - expression: >-
        authorizer.group('cluster.open-cluster-management.io').resource('managedclustersets').subresource('bind')
        .name(object.metadata.name).check('create').allowed()
      messageExpression: >-
        'binding the set ' + object.metadata.name + ' needs the right to create managedclustersets/bind for it'
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "placewright.name" . }}-disabling
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [cluster.open-cluster-management.io]
        apiVersions: ["*"]
        resources: [placements]
        operations: [CREATE, UPDATE]
  matchConditions:
    # Nothing takes a cluster from a disabled placement, not even deleting its binding.
    - name: is-disabled
      expression: >-
        object.metadata.?annotations[?'cluster.open-cluster-management.io/experimental-scheduling-disable']
        .orValue('').lowerAscii() == 'true'
    - name: changes-hands
      expression: >-
        oldObject == null ||
        ['cluster.open-cluster-management.io/experimental-scheduling-disable', 'placewright/scheduler'].exists(key,
        object.metadata.?annotations[?key].orValue('') != oldObject.metadata.?annotations[?key].orValue(''))
  validations:
    - expression: >-
        authorizer.group('cluster.open-cluster-management.io').resource('placements').subresource('disable')
        .namespace(request.namespace).name(object.metadata.name).check('create').allowed()
      message: disabling a placement, or handing it to another scheduler, needs the right to create placements/disable
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "placewright.name" . }}-monitor
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [cluster.open-cluster-management.io]
        apiVersions: ["*"]
        resources: [managedclusters, managedclusters/status]
        operations: [UPDATE]
  matchConditions:
    # RBAC can't limit a patch to some fields, and a cluster's labels decide which tenants may use it.
    - name: by-the-controller
      expression: >-
        request.userInfo.username ==
        {{ printf "system:serviceaccount:%s:%s" .Release.Namespace (include "placewright.name" .) | toJson }}
    {{- if .Values.controller.clusterProfiles }}
    - name: not-imported
      expression: "!oldObject.metadata.?labels[?'placewright/imported-from'].hasValue()"
    {{- end }}
  variables:
    - name: joining
      expression: >-
        [oldObject, object].map(either, either.?spec.?taints.orValue([]).exists(taint, taint.key == 'placewright/joining'))
    - name: free
      expression: >-
        {'metadata': ['managedFields', 'generation', 'resourceVersion'], 'status': ['conditions'],
        'spec': variables.joining[0] ? ['taints', 'hubAcceptsClient'] : ['taints']}
  validations:
    - expression: >-
        (variables.joining[0] || !variables.joining[1]) &&
        variables.free.all(part, [object, oldObject].all(either, !(part in either) || either[part].all(field,
        field in variables.free[part] || object[?part][?field] == oldObject[?part][?field])))
      message: the controller may change only a cluster's taints and conditions, and accept one that is joining
      reason: Forbidden
{{- range list "bindings" "disabling" "monitor" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "placewright.name" $ }}-{{ . }}
  labels:
    {{- include "placewright.labels" $ | nindent 4 }}
spec:
  policyName: {{ include "placewright.name" $ }}-{{ . }}
  validationActions: [Deny]
{{- end }}
{{- end }}
