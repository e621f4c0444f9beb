# The short forms: a line for a command, one value for a list, a key with no value,
# names in any case and number, and the keys spread over several documents.
operator:
  command: ./bin/manager --verbose
  replicas: "1"
  webhookPort: 9444
  readyPort: 8081
  fixedPorts: true
manifests: crds/caches.yaml
cluster: {controllers: StatefulSets}
postgres: {init: schema.sql}
etcd:
patterns: Crash
ignore: status.lastSeen
invariants: {always: "true"}
---
workloads:
  name: Größe 1.0_a
  steps:
    - delete: &demo {apiVersion: example.com/v1, kind: Cache, name: demo}
    - patch: {<<: *demo, merge: {spec: {}}}
    - finish:
    - finish: {phase: failed}
