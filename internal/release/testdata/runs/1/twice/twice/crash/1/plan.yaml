# In step 1, the operator is killed once its create of configmaps copy-* has committed, and restarts.
format: 1
config:
  - ../../../../../twice.yaml
  - /project/twice.yaml
workload: twice
fault:
  pattern: crash
  step: 1
  write:
    store: kubernetes
    verb: create
    kind: configmaps
    name: copy-*
    occurrence: 1
steps:
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: in
