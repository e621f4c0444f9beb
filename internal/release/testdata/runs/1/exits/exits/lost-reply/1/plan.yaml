# In step 1, the operator's create of configmaps out commits, but the operator gets an error.
format: 1
config:
  - ../../../../../exits.yaml
  - /project/exits.yaml
workload: exits
fault:
  pattern: lost-reply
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
