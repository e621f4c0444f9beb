# There is no fault.
format: 1
config:
  - ../../../../../loops.yaml
  - /project/loops.yaml
workload: loops
fault:
  pattern: reference
steps:
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: in
