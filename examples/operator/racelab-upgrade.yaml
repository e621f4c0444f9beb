# The caches, as a user has them who upgrades from the first release.
operator:
  command: [./bin/manager, --leader-elect=false, --health-probe-bind-address=0]
  env:
    ENABLE_WEBHOOKS: "false"
  # Your own would be another binary. Here one can play both.
  previous:
    command: [./bin/manager, --first-release, --leader-elect=false, --health-probe-bind-address=0]
manifests: [config/crd/bases]
# Nothing waits for the warm-up Job, whose stock controller would add a second to each plan.
cluster: {controllers: []}
patterns: [upgrade]
workloads:
  - name: edit
    steps:
      - apply: {apiVersion: demo.example.com/v1, kind: Cache, metadata: {name: demo}, spec: {replicas: 1}}
      - patch: {apiVersion: demo.example.com/v1, kind: Cache, name: demo, merge: {spec: {eviction: lfu}}}
