# The caches, under the role that the operator ships with.
operator:
  command: [./bin/manager, --leader-elect=false, --health-probe-bind-address=0]
  serviceAccount: controller-manager
  env:
    ENABLE_WEBHOOKS: "false"
manifests: [config/crd/bases, config/rbac]
# Nothing waits for the warm-up Job, whose stock controller would add a second to each plan.
cluster: {controllers: []}
workloads:
  - name: create
    steps:
      - apply: {apiVersion: demo.example.com/v1, kind: Cache, metadata: {name: demo}, spec: {replicas: 1}}
