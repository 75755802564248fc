# Makes HPA set exactly the size that the controller serves. It needs target.kubernetes.keda: true.
# Give it no fallback: an error from the controller means "keep the size".
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: orders
  namespace: orders
spec:
  scaleTargetRef: {name: orders}
  minReplicaCount: 3 # the controller's floor and ceiling
  maxReplicaCount: 24
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # At its default tolerance HPA passes over any change of 10% or less, such as from 12 to 13.
        scaleUp:
          tolerance: "0"
          stabilizationWindowSeconds: 0
          policies: [{type: Pods, value: 24, periodSeconds: 15}]
        scaleDown:
          tolerance: "0"
          stabilizationWindowSeconds: 0
  triggers:
    - type: metrics-api
      metricType: AverageValue
      metadata:
        url: http://tideline-controller.orders:9480/keda
        valueLocation: nodes
        targetValue: "1"
