# One cache's whole life, with the edits that its schema allows.
operator:
  command: [./bin/manager, --leader-elect=false, --health-probe-bind-address=0]
  env:
    ENABLE_WEBHOOKS: "false"
manifests: [config/crd/bases]
# Nothing waits for the warm-up Job, whose stock controller would add a second to each plan.
cluster: {controllers: []}
workloads:
  - name: life
    steps:
      - apply:
          - {apiVersion: v1, kind: Secret, metadata: {name: backup}, stringData: {token: example}}
          - apiVersion: demo.example.com/v1
            kind: Cache
            metadata: {name: demo}
            spec: {replicas: 1, eviction: lru, persistent: true, backupSecret: backup}
      - vary: {apiVersion: demo.example.com/v1, kind: Cache, name: demo}
      - delete: {apiVersion: demo.example.com/v1, kind: Cache, name: demo}
