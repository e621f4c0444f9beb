# The caches, with webhooks and leader election off: the quickest to explore.
operator:
  command: [./bin/manager, --leader-elect=false, --health-probe-bind-address=0]
  env:
    ENABLE_WEBHOOKS: "false"
    # Start informers as client-go did before v0.35, which lets time-travel apply.
    KUBE_FEATURE_WatchListClient: "false"
manifests: [config/crd/bases]
# Nothing waits for the warm-up Job, whose stock controller would add a second to each plan.
cluster: {controllers: []}
workloads:
  - name: scale-down
    steps:
      - apply: config/samples/demo_v1_cache.yaml
      - patch: {apiVersion: demo.example.com/v1, kind: Cache, name: demo, merge: {spec: {replicas: 2}}}
      - patch: {apiVersion: demo.example.com/v1, kind: Cache, name: demo, merge: {spec: {replicas: 1, eviction: lfu}}}
  - name: recreate
    steps:
      - apply: &persistent
          apiVersion: demo.example.com/v1
          kind: Cache
          metadata: {name: demo}
          spec: {replicas: 1, persistent: true}
      - delete: {apiVersion: demo.example.com/v1, kind: Cache, name: demo}
      - apply: *persistent
invariants:
  - name: every cache turns ready
    eventually: objects.all(o, o.kind != 'Cache' || o.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True'))
