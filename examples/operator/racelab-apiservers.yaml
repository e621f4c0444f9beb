# Two API servers on three members of etcd, for the faults that strike those.
operator:
  command: [./bin/manager, --leader-elect=false, --health-probe-bind-address=0]
  env:
    ENABLE_WEBHOOKS: "false"
    # Start informers as client-go did before v0.35, which lets a lagging server show them the past.
    KUBE_FEATURE_WatchListClient: "false"
manifests: [config/crd/bases]
cluster: {controllers: [], apiServers: 2}
patterns: [apiserver-failure]
workloads:
  - name: recreate
    steps:
      - apply: &persistent
          apiVersion: demo.example.com/v1
          kind: Cache
          metadata: {name: demo}
          spec: {replicas: 1, persistent: true}
      - delete: {apiVersion: demo.example.com/v1, kind: Cache, name: demo}
      - apply: *persistent
