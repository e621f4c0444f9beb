# In step 1, the operator is cut off from postgres.
format: 1
config:
  - ../configs/racelab.yaml
workload: every-step
fault:
  pattern: partition
  step: 1
  store: postgres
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
