image:
  # No image is published: build and push your own, as docs/installing.md shows.
  repository: placewright
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:..., used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The flags of `placewright controller`, in camel case; docs/settings.md describes them. null leaves a flag out,
# so that the profile or the controller's own default applies.
controller:
  # safe adds waits and approvals, and ocm gives OCM's answers at OCM's moments. The values below override it.
  profile: null
  # Better done with `placewright pause`, which needs no restart.
  paused: null
  schedulerName: placewright
  claimedOnly: false
  maxUpdatesPerMinute: null
  # 0 means no cap, here and in kubeApiQps.
  hubUpdatesPerMinute: null
  publishScores: null
  stableGroups: null
  healthyFirst: null
  record: null
  guard: null
  # A percentage.
  sweepThreshold: null
  unreachableGrace: null
  outageThreshold: null
  outageRecovery: null
  bindingGrace: null
  overlap: null
  settleFor: null
  # Such as 3 or 25%.
  maxRemovals: null
  # Better done with `placewright freeze`, which needs no restart.
  freeze: null
  freezeUntil: null
  # "off" (in quotes, or YAML reads it as false), namespace or hub.
  preemption: null
  # See docs/sharing-a-hub.md. For example: {"*": {maxPriority: 0}, ml: {quota: {nvidia.com/gpu: 64}}}
  tenants: null
  specAnnotation: null
  # On by default only for the scheduler named placewright. Only one of a hub's schedulers may have it.
  grantRequests: null
  reserveAfter: null
  # Notices any cluster's death, and not only that of one with the label placewright/monitored. auto: on in a new
  # `helm install` on a hub without OCM, and then as it was. Also true or false.
  monitorClusters: auto
  # The namespace of the ClusterProfiles to import (docs/sig-multicluster.md).
  clusterProfiles: null
  # Such as ["SIGPlacementDecision=true"].
  featureGates: []
  # Argo CD's namespace, where tenants' decisions are copied to (docs/argo-cd.md).
  argocdNamespace: null
  # Has Argo CD look at a decision as soon as it changes.
  refreshArgocd: false
  kubeApiQps: 0
  kubeApiBurst: 0
  # The namespace of the Lease and the ConfigMap placewright-settings, if not the release's.
  namespace: null
  disableLeaderElection: false
  leaderElectionLeaseDuration: 15s
  leaderElectionRenewDeadline: 10s
  leaderElectionRetryPeriod: 2s
  # "[::]:8443" on a cluster with only IPv6.
  listen: 0.0.0.0:8443
  tlsMinVersion: VersionTLS12
  tlsCipherSuites: []
  detailedMetrics: null
  logFormat: text
  # -v
  verbosity: 0
  # A context of kubeconfigSecret.
  context: null

# A Secret with tls.crt and tls.key for the HTTPS port (--cert-dir). Empty means a self-signed certificate.
tlsSecret: ""
# A Secret whose key `kubeconfig` is used instead of the ServiceAccount (--kubeconfig).
kubeconfigSecret: ""

crds:
  # auto installs each CRD unless the hub already has it from elsewhere, such as OCM. Also true or false.
  install: auto

admissionPolicy:
  # Guards bindings and the disabling of placements, and limits what the controller may change in a cluster. auto
  # installs it unless the hub is OCM's. Also true or false.
  install: auto

priorityLevel:
  # Gives the controller's requests seats of their own in the API server, apart from other ServiceAccounts'.
  enabled: false
  # Its nominalConcurrencyShares.
  shares: 30

tenantRoles:
  # Lets a namespace's admin, edit and view roles use placements. auto installs them unless the hub is OCM's. Also true
  # or false.
  install: auto

ocm:
  # Your word that OCM's placement controller is stopped and stays so. See docs/moving-from-ocm.md.
  controllerOff: false

replicas: 2

podDisruptionBudget:
  # Applies from two replicas up.
  enabled: true

resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 512Mi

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
# Adds a ResourceQuota that admits pods of that class to the namespace, which GKE demands for the system classes.
priorityClassQuota: false
nodeSelector: {}
tolerations: []
affinity: {}
# Empty spreads the replicas over nodes where that is possible.
topologySpreadConstraints: []

# Both of these need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  # What your Prometheus selects ServiceMonitors by.
  labels: {}
  interval: 30s
  # How to verify the certificate in tlsSecret. Empty skips verification.
  tlsConfig: {}
prometheusRule:
  enabled: false
  # What your Prometheus selects PrometheusRules by.
  labels: {}
  # Names of alerts to leave out.
  disabledAlerts: []

# A ConfigMap with a dashboard, for Grafana's sidecar to load.
grafanaDashboard:
  enabled: false
  # What the sidecar selects ConfigMaps by.
  labels:
    grafana_dashboard: "1"
