# Prometheus rules. The chart replaces each job="placewright" with its release's job and namespace.
groups:
  - name: placewright
    rules:
      - alert: PlacewrightNoLeader
        expr: >-
          max by (namespace, job) (placewright_leader{job="placewright"}) == 0
          or absent(placewright_leader{job="placewright"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No replica is leading, so no decision changes.
          description: >-
            Read the pods' logs and the Lease. If a pod leads, the scrape is what fails, as it does while the API server is down.
      - alert: PlacewrightSeveralLeaders
        expr: sum by (namespace, job) (placewright_leader{job="placewright"}) > 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} replicas are leading at once."
          description: >-
            They take different Leases, or none. Scale to one replica and compare their flags.
      - alert: PlacewrightOutageBrakeOn
        expr: max by (namespace, job) (placewright_outage_brake{job="placewright"}) == 1
        labels:
          severity: critical
        annotations:
          summary: Much of the fleet is unreachable, and its workloads are being left where they are.
          description: >-
            Check the hub's network. If the clusters are really lost, give them a `NoSelect` taint of your own.
      - alert: PlacewrightPaused
        expr: max by (namespace, job) (placewright_paused{job="placewright"}) == 1
        for: 30m
        labels:
          severity: critical
        annotations:
          summary: The controller is paused, so not even a lost cluster is replaced.
          description: >-
            Run `placewright resume`, once `placewright plan --live` shows nothing unexpected.
      - alert: PlacewrightClustersNotMonitored
        expr: max by (namespace, job) (placewright_unmonitored_clusters{job="placewright"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Nothing monitors {{ $value }} clusters in decisions, so they never fail over.
          description: >-
            `placewright status` names them. Join them, or join them again after a restore.
      - alert: PlacewrightBadSettings
        expr: max by (namespace, job) (placewright_bad_settings{job="placewright"}) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} keys of the ConfigMap placewright-settings are unknown or bad."
          description: >-
            An Event on the ConfigMap names the key. Mend it, since a bad value may have frozen the hub.
      - alert: PlacewrightFreezeLeftOn
        expr: max by (namespace, job) (placewright_freeze{job="placewright"}) == 1
        for: 4d
        labels:
          severity: warning
        annotations:
          summary: A freeze has been on for four days.
          description: >-
            Edits and drains are piling up. Preview them with `placewright plan --live --freeze=`, and run `placewright unfreeze`.
      - alert: PlacewrightRemovalsAwaitApproval
        expr: max by (namespace, job) (placewright_holds{job="placewright",reason="TooManyRemovals"}) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} placements are held until someone approves their removals."
          description: >-
            `placewright status` has the placements, and the command that approves. If the cause was a slip, undo it instead.
      - alert: PlacewrightPlacementsHeld
        expr: >-
          max by (namespace, job, reason)
          (placewright_holds{job="placewright",reason=~"WriteRefused|RequestsNotGranted|BindingGrace|DrainBlocked"}) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} placements are held, with the reason {{ $labels.reason }}."
          description: >-
            `placewright status` lists them, and `PlacementHeld` says how each hold ends.
      - alert: PlacewrightMovesNotReady
        expr: max by (namespace, job) (placewright_holds{job="placewright",reason="NotReady"}) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} placements are waiting for new copies that aren't ready."
          description: >-
            A long drain does that. Otherwise `placewright status` names the placements, and `explain` the reports that aren't ready.
      - alert: PlacewrightClustersGivenUp
        expr: max by (namespace, job) (placewright_given_up_clusters{job="placewright"}) > 0
        labels:
          severity: warning
        annotations:
          summary: In the last day, {{ $value }} copies of workloads didn't run, and were moved on.
          description: >-
            `placewright status` names the cluster. Mend or cordon it. A rebalance has the placement try it again.
      - alert: PlacewrightOverlapsNotEnding
        expr: max by (namespace, job) (placewright_leaving_clusters{job="placewright"}) > 0
        for: 6h
        labels:
          severity: info
        annotations:
          summary: For six hours some workload has been running on a cluster that it is leaving.
          description: >-
            A long drain does that. Otherwise look for a placement that keeps moving, or for a freeze or a silent replacement, which keep overlaps from ending.
      - alert: PlacewrightWatchStale
        expr: max by (namespace, job, kind) (placewright_watch_staleness_seconds{job="placewright"}) > 120
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The watch of {{ $labels.kind }} has been silent for {{ $value | humanizeDuration }}.
          description: >-
            The log names the cause: the API server, the network, a CRD or a right.
      - alert: PlacewrightWritesFailing
        expr: sum by (namespace, job) (rate(placewright_write_errors_total{job="placewright"}[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Writes to the hub keep failing.
          description: >-
            The log has the hub's answer. Look for a quota, an admission webhook or a lost right.
      - alert: PlacewrightDecisionsSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (namespace, job, le) (rate(placewright_decision_latency_seconds_bucket{job="placewright"}[5m]))) > 5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The slowest decisions take {{ $value | humanizeDuration }} to be written.
          description: >-
            If `scheduling_bind_duration_seconds` is high, look at the API server and `--kube-api-qps`. Otherwise give the pods more CPU.
      - alert: PlacewrightQueueBacklog
        expr: max by (namespace, job) (placewright_queue_depth{job="placewright"}) > 100
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} placements are waiting for their turn."
          description: >-
            Look at the API server's latency and `--kube-api-qps`, or give the pods more CPU.
      - alert: PlacewrightManyClustersRemoved
        expr: sum by (namespace, job) (increase(placewright_clusters_removed_total{job="placewright"}[10m])) > 100
        labels:
          severity: warning
        annotations:
          summary: Clusters left decisions over 100 times in ten minutes.
          description: >-
            `placewright history --since 15m` names them, each with its cause.
      - alert: PlacewrightPlacementsMisconfigured
        expr: max by (namespace, job) (placewright_placements_misconfigured{job="placewright"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} placements are misconfigured, and their edits are not applied."
          description: >-
            Each one's condition `PlacementMisconfigured` names the field.
      - alert: PlacewrightPlacementsUnsatisfied
        expr: max by (namespace, job) (placewright_placements_unsatisfied{job="placewright"}) > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $value }} placements have fewer clusters than they ask for."
          description: >-
            Each one's condition `PlacementSatisfied` counts the rejected clusters by reason.
