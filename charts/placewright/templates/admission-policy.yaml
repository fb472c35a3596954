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
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "placewright.name" . }}-bindings
  labels:
    {{- include "placewright.labels" . | nindent 4 }}
spec:
  policyName: {{ include "placewright.name" . }}-bindings
  validationActions: [Deny]
{{- end }}
