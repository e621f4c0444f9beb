# There is no fault.
format: 1
config:
  - ../../../../../unmet.yaml
  - /project/unmet.yaml
workload: unmet
fault:
  pattern: reference
steps:
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: in
