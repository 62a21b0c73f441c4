# Scales the Deployment billing to as many members as lagwatch says that the group billing should have.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: billing}
spec:
  scaleTargetRef: {name: billing}
  minReplicaCount: 1 # with 0, an idle group has no pod, and one must be back within a minute of the next record
  maxReplicaCount: 24
  pollingInterval: 15
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 0} # lagwatch has already waited five minutes
  # There is no fallback, so the group stays as it is while lagwatch is blind or down.
  triggers:
    - type: metrics-api
      metricType: AverageValue
      metadata:
        # KEDA asks from its own namespace, so this names lagwatch's, which here is monitoring.
        url: http://lagwatch.monitoring.svc:9740/api/v1/groups/billing/scale?cluster=prod
        valueLocation: members
        targetValue: "1" # the members in one pod
