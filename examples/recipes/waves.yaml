# Roll out in waves, with a canary.
# Selects every cluster, in four numbered groups: staging, then ap-south, then the rest, two at a time. The tool that
# reads the decisions does the rollout, by their label cluster.open-cluster-management.io/decision-group-index.
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: frontend
  namespace: shop
spec:
  decisionStrategy:
    groupStrategy:
      clustersPerDecisionGroup: 25%
      decisionGroups:
        - groupName: canary
          groupClusterSelector:
            labelSelector:
              matchLabels: {env: staging}
        - groupName: early
          groupClusterSelector:
            labelSelector:
              matchLabels: {region: ap-south}
