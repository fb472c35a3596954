{{- /* Renders nothing. Stops an install that would let two controllers write one decision. */ -}}

{{- if not (or .Values.controller.claimedOnly .Values.ocm.controllerOff) -}}
  {{- with include "placewright.ocmOperator" . -}}
    {{- fail (printf `

This hub runs OCM (%s), whose operator keeps its own placement controller running.
Two controllers would overwrite each other's decisions and remove workloads. Choose one:

  * move one placement at a time:  --set controller.claimedOnly=true
  * move all at once, without this chart: put Placewright's image in the ClusterManager's placementImagePullSpec
  * if OCM's placement controller is stopped and stays so:  --set ocm.controllerOff=true

docs/moving-from-ocm.md has the steps.` .) -}}
  {{- end -}}
{{- end -}}

{{- if not .Values.ocm.controllerOff -}}
  {{- with include "placewright.rivalLease" . -}}
    {{- fail (printf `

Another placement controller holds the Lease %s, and this release would take %s.
Two controllers would overwrite each other's decisions and remove workloads.
Stop the other one and delete its Lease or, if it is OCM's, see docs/moving-from-ocm.md.` . (include "placewright.lease" $)) -}}
  {{- end -}}
{{- end -}}

{{- /* An upgrade is never refused for what already runs. */ -}}
{{- if .Release.IsInstall -}}
  {{- range $lease, $flags := include "placewright.otherSchedulers" . | fromJson -}}
    {{- $other := get $flags "scheduler-name" | default "placewright" | toString -}}
    {{- if eq $other $.Values.controller.schedulerName -}}
      {{- fail (printf `

The scheduler that holds the Lease %s is named %s too, so both would write the placements that name it.
If it no longer runs, delete that Lease. Otherwise give this one another name:  --set controller.schedulerName=NAME` $lease $.Values.controller.schedulerName) -}}
    {{- end -}}
    {{- $otherGrants := include "placewright.grantsRequests" (list $other (get $flags "grant-requests")) -}}
    {{- if and $otherGrants (include "placewright.grantsRequests" (list $.Values.controller.schedulerName $.Values.controller.grantRequests)) -}}
      {{- fail (printf `

The scheduler that holds the Lease %s grants resourceRequests and exclusiveKeys, and two could give away the same capacity.
If it no longer runs, delete that Lease. Otherwise leave those to it:  --set controller.grantRequests=false` $lease) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- if and .Values.controller.disableLeaderElection (gt (int .Values.replicas) 1) -}}
  {{- fail "controller.disableLeaderElection needs replicas=1: without a Lease every replica would write decisions" -}}
{{- end -}}
