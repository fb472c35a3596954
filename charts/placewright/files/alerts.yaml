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
      - alert: PlacewrightSeveralLeaders
        expr: sum by (namespace, job) (placewright_leader{job="placewright"}) > 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} replicas are leading at once."
      - alert: PlacewrightOutageBrakeOn
        expr: max by (namespace, job) (placewright_outage_brake{job="placewright"}) == 1
        labels:
          severity: critical
        annotations:
          summary: Much of the fleet is unreachable, and its workloads are being left where they are.
      - alert: PlacewrightPaused
        expr: max by (namespace, job) (placewright_paused{job="placewright"}) == 1
        for: 30m
        labels:
          severity: critical
        annotations:
          summary: The controller is paused, so not even a lost cluster is replaced.
      - alert: PlacewrightClustersNotMonitored
        expr: max by (namespace, job) (placewright_unmonitored_clusters{job="placewright"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Nothing monitors {{ $value }} clusters in decisions, so they never fail over. See `placewright status`.
      - alert: PlacewrightBadSettings
        expr: max by (namespace, job) (placewright_bad_settings{job="placewright"}) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} keys of the ConfigMap placewright-settings are unknown or bad."
      - alert: PlacewrightFreezeLeftOn
        expr: max by (namespace, job) (placewright_freeze{job="placewright"}) == 1
        for: 4d
        labels:
          severity: warning
        annotations:
          summary: A freeze has been on for four days.
      - alert: PlacewrightRemovalsAwaitApproval
        expr: max by (namespace, job) (placewright_holds{job="placewright",reason="TooManyRemovals"}) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} placements hold removals until someone approves them. See `placewright status`."
      - alert: PlacewrightPlacementsHeld
        expr: >-
          max by (namespace, job, reason)
          (placewright_holds{job="placewright",reason=~"WriteRefused|RequestsNotGranted|BindingGrace|DrainBlocked"}) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} placements are held, with the reason {{ $labels.reason }}."
      - alert: PlacewrightMovesNotReady
        expr: max by (namespace, job) (placewright_holds{job="placewright",reason="NotReady"}) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} placements are waiting for new copies that aren't ready. See `placewright status`."
      - alert: PlacewrightClustersGivenUp
        expr: max by (namespace, job) (placewright_given_up_clusters{job="placewright"}) > 0
        labels:
          severity: warning
        annotations:
          summary: Workloads didn't run on a cluster, and were moved on, {{ $value }} times in a day. See `placewright status`.
      - alert: PlacewrightOverlapsNotEnding
        expr: max by (namespace, job) (placewright_leaving_clusters{job="placewright"}) > 0
        for: 6h
        labels:
          severity: info
        annotations:
          summary: For six hours some workload has been running on a cluster that it is leaving.
      - alert: PlacewrightWatchStale
        expr: max by (namespace, job, kind) (placewright_watch_staleness_seconds{job="placewright"}) > 120
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The watch of {{ $labels.kind }} has been silent for {{ $value | humanizeDuration }}.
      - alert: PlacewrightWritesFailing
        expr: sum by (namespace, job) (rate(placewright_write_errors_total{job="placewright"}[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Writes to the hub keep failing.
      - alert: PlacewrightDecisionsSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (namespace, job, le) (rate(placewright_decision_latency_seconds_bucket{job="placewright"}[5m]))) > 5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The slowest decisions take {{ $value | humanizeDuration }} to be written.
      - alert: PlacewrightQueueBacklog
        expr: max by (namespace, job) (placewright_queue_depth{job="placewright"}) > 100
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} placements are waiting for their turn."
      - alert: PlacewrightManyClustersRemoved
        expr: sum by (namespace, job) (increase(placewright_clusters_removed_total{job="placewright"}[10m])) > 100
        labels:
          severity: warning
        annotations:
          summary: Clusters left decisions {{ $value | humanize }} times in ten minutes.
      - alert: PlacewrightPlacementsMisconfigured
        expr: max by (namespace, job) (placewright_placements_misconfigured{job="placewright"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} placements are misconfigured, and no longer follow the fleet."
      - alert: PlacewrightPlacementsUnsatisfied
        expr: max by (namespace, job) (placewright_placements_unsatisfied{job="placewright"}) > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $value }} placements have fewer clusters than they ask for."
