apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - controller.yaml
  # With target.kubernetes.keda: true, add keda.yaml.
