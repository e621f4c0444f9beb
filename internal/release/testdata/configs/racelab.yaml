# Every key, in its long form.
operator:
  command: [./bin/manager, "--namespace=${NAMESPACE}", "--kubeconfig=${KUBECONFIG}", "--literal=$${HOME}"]
  args: ["--certs=${CERT_DIR}", "--identity=${REPLICA}"]
  env:
    DATABASE_URL: ${POSTGRES_URL}
    DATABASE: ${POSTGRES_USER}:${POSTGRES_PASSWORD}@${POSTGRES_HOST}:${POSTGRES_PORT}/${POSTGRES_DATABASE}
    ETCD: ${ETCD_ENDPOINTS}
    PORTS: ${PORT_3},${PORT_4},${PORT_5},${PORT_6},${PORT_7},${PORT_8},${PORT_9}
    WORKERS: 4
    VERBOSE: true
  container: true
  replicas: 2
  webhookPort: ${PORT_1}
  readyPort: ${PORT_2}
  fixedPorts: false
manifests:
  - crds
  - kustomized
  - settings.json
  - {apiVersion: v1, kind: Secret, metadata: {name: database}, stringData: {password: "${POSTGRES_PASSWORD}"}}
cluster:
  controllers: [deployment, replicaset, statefulset, job]
postgres:
  init: [schema.sql]
etcd: {}
patterns: [crash, lost-reply, failed-write, stale-cache, coalesce, time-travel, partition, latency, failover]
settle: {quiet: 200ms, patience: 1.5s, deadline: 10s, timeout: 1m}
references: 4
maxSkipped: 0.25
ignore:
  - status.lastSeen
  - {kind: Cache, name: demo-*, path: "status.conditions[*].message", reason: It quotes the last error.}
  - {kind: audit_log}
  - {kind: etcd, name: /locks/*}
invariants:
  - name: three pods at most
    always: objects.filter(o, o.kind == 'Pod').size() <= 3
  - name: ready
    eventually: object.Cache.demo.status.phase.lowerAscii() == 'ready'
  - always: rows.accounts.all(r, r.balance >= 0)
  - eventually: sets.contains([keys['/leader']], ['a', 'b'].slice(0, 1))
workloads:
  - name: every-step
    steps:
      - apply: cache.yaml
      - apply: kustomized
      - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: inline}}
      - apply: [cache.yaml, {apiVersion: v1, kind: ConfigMap, metadata: {name: listed}}]
      - patch: {apiVersion: example.com/v1, kind: Cache, name: demo, merge: {spec: {replicas: 2, note: null}}}
      - patch:
          apiVersion: example.com/v1
          kind: Cache
          namespace: ${NAMESPACE}
          name: demo
          subresource: status
          json: [{op: add, path: /status, value: {phase: Ready}}]
      - wait: size(objects) > 1
      - wait: {until: size(objects) > 2, timeout: 1m}
      - finish: {name: demo-0}
      - finish: {selector: app=job, phase: Failed}
      - finish: {phase: Succeeded}
      - finish: {}
      - exec: [./bin/client, add, "--port=${PORT_2}"]
      - exec: ./bin/client add a
      - exec: {command: [./bin/client, add, b], retry: false}
      - delete: {apiVersion: v1, kind: ConfigMap, namespace: "${NAMESPACE}", name: inline}
      - delete: {apiVersion: example.com/v1, kind: Cache, name: demo}
