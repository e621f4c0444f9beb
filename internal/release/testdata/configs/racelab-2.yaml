# The keys, variables and forms that release 2 added.
operator:
  command: [./bin/manager, "--config=${POD_FILES}/etc/manager/config.yaml", "--cloud=${MY_CLOUD_URL}"]
  serviceAccount: manager
  webhookPort: 9443
  files:
    - {path: /etc/manager, configMap: settings}
    - {path: /run/cloud, secret: cloud}
    - {path: /run/token, secret: cloud, key: token}
    - {path: /etc/extra.yaml, text: "port: ${PORT_1}"}
    - {path: /etc/certs, certificate: true}
    - {path: /var/cache}
  previous:
    command: [./bin/manager, --first-release]
    env: {MODE: old}
programs:
  - name: collector
    command: [./bin/client, collect, "--port=${PORT_2}"]
    readyPort: ${PORT_2}
    previous: {command: [./bin/client, sweep]}
services:
  - name: my-cloud
    command: [./bin/client, serve, "--port=${PORT_1}"]
    env: {REGION: north}
    port: ${PORT_1}
    state: /state
    startTimeout: 30s
manifests:
  - crds
  - kustomized
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {config.yaml: "workers: 2"}}
  - {apiVersion: v1, kind: Secret, metadata: {name: cloud}, stringData: {token: made-up}}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: caches}
    webhooks:
      - name: caches.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {name: manager, namespace: system, path: /validate}}
        rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [caches]}]
cluster: {network: host}
patterns:
  [failed-read, outage, slow-passes, restart, upgrade, overtake, drift, delete-order, foreground-delete, path-independence, vary, slow-pods, pod-disruption]
checks:
  authorized: error
  keeps-running: error
  no-panic: error
  matches-reference: error
  matches-fresh-install: error
  no-extra-churn: warning
  keeps-generated: error
  keeps-others-changes: error
  steps-succeed: error
  recovers: error
  stops-writing: warning
  cleans-up: error
  upgrades-in-place: warning
  repairs-drift: error
  survives-pods: warning
  path-independent: warning
  honest-status: warning
  hot-loop: "off"
  stays-put: "off"
known:
  - {id: "07f06c02c25e", reason: The fix waits for the next API version.}
  - {id: "7986f1000000", level: warning, reason: Members may restart.}
invariants:
  - always: size(services['my-cloud'].buckets) <= 1
workloads:
  - name: new-steps
    steps:
      - apply: {apiVersion: example.com/v1, kind: Cache, metadata: {name: demo}, spec: {replicas: 1}}
      - vary: {apiVersion: example.com/v1, kind: Cache, name: demo}
      - vary: {apiVersion: example.com/v1, kind: Cache, name: demo, edits: 5, seed: 7}
      - together:
          - patch: {apiVersion: example.com/v1, kind: Cache, name: demo, merge: {spec: {replicas: 2}}}
          - exec: [./bin/client, add, a]
