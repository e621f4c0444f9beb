# In step 1, the operator's create of configmaps copy-* commits, but the operator gets an error.
format: 1
config:
  - ../../../../../twice.yaml
  - /project/twice.yaml
workload: twice
fault:
  pattern: lost-reply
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
