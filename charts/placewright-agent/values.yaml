image:
  # No image is published: build and push your own, as docs/installing.md shows.
  repository: placewright
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., used instead of the tag.
  digest: ""
  # The bare repository `placewright` is never pulled, whatever this says.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The flags of `placewright agent`, in camel case; docs/agent.md describes them. null leaves a flag out.
agent:
  # Required: this cluster's name on the hub.
  clusterName: ""
  # Such as ["cpu=400", "gpu=amd.com/gpu:8"].
  resource: []
  maxUpdatesPerMinute: 6
  validFor: 5m
  reportStatus: false
  # Such as 720h. The agent then keeps the token in hubKubeconfigSecret current.
  renewToken: null
  # "[::]:8080" on a cluster with only IPv6.
  listen: 0.0.0.0:8080
  logFormat: text
  # -v
  verbosity: null
  # A context of kubeconfigSecret.
  context: null

# A Secret whose key `kubeconfig` reaches the hub (--hub-kubeconfig). `placewright join --register-only` prints one.
hubKubeconfigSecret: placewright-hub
# A Secret whose key `kubeconfig` names the cluster to watch, if not this one (--kubeconfig).
kubeconfigSecret: ""

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 256Mi

# The defaults meet the restricted Pod Security profile. The image's user is 65532.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop:
      - ALL

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
