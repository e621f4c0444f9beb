# Two replicas with leader election. The lease is shortened from 15 s to 4 s.
operator:
  command:
    - ./bin/manager
    - --leader-elect
    - --leader-election-namespace=${NAMESPACE}
    - --lease-duration=4s
    - --health-probe-bind-address=0
  env:
    ENABLE_WEBHOOKS: "false"
  replicas: 2
manifests: [config/crd/bases]
# Nothing waits for the warm-up Job, whose stock controller would add a second to each plan.
cluster: {controllers: []}
patterns: [failover]
workloads:
  - name: scale-down
    steps:
      - apply: config/samples/demo_v1_cache.yaml
      - patch: {apiVersion: demo.example.com/v1, kind: Cache, name: demo, merge: {spec: {replicas: 2}}}
