namespace: cache-operator-system
namePrefix: cache-operator-
resources:
- ../crd
- ../rbac
- ../manager
- ../webhook
- ../certmanager
patches:
- path: manager_webhook_patch.yaml
  target: {kind: Deployment}
