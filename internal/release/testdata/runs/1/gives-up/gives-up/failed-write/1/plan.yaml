# In step 1, the operator's create of configmaps out is refused with a server error.
format: 1
config:
  - ../../../../../gives-up.yaml
  - /project/gives-up.yaml
workload: gives-up
fault:
  pattern: failed-write
  step: 1
  write:
    store: kubernetes
    verb: create
    kind: configmaps
    name: out
    occurrence: 1
steps:
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: in
