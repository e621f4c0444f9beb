# The caches, each with a bucket in a cloud.
operator:
  command: [./bin/manager, --leader-elect=false, --health-probe-bind-address=0]
  env:
    ENABLE_WEBHOOKS: "false"
    CLOUD_URL: ${CLOUD_URL}
    CLOUD_TOKEN: made-up-for-the-fake
services:
  - name: cloud
    command: [./bin/fakecloud, "--port=${PORT_1}"]
    port: ${PORT_1}
    state: /state
manifests: [config/crd/bases]
# Nothing waits for the warm-up Job, whose stock controller would add a second to each plan.
cluster: {controllers: []}
workloads:
  - name: bucket
    steps:
      - apply: {apiVersion: demo.example.com/v1, kind: Cache, metadata: {name: demo}, spec: {replicas: 1}}
      - delete: {apiVersion: demo.example.com/v1, kind: Cache, name: demo}
