# The operator sees steps 2 and 3 as one change.
format: 1
config:
  - ../configs/racelab.yaml
workload: every-step
fault:
  pattern: coalesce
  step: 2
steps:
  - apply:
      - apiVersion: example.com/v1
        kind: Cache
        metadata:
          name: demo
        spec:
          replicas: 1
  - delete:
      apiVersion: example.com/v1
      kind: Cache
      name: demo
  - apply:
      - apiVersion: example.com/v1
        kind: Cache
        metadata:
          name: demo
        spec:
          replicas: 1
