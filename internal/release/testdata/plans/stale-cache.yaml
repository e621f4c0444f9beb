# In step 1, the operator hears of changes to secrets late.
format: 1
config:
  - ../configs/racelab.yaml
workload: every-step
fault:
  pattern: stale-cache
  step: 1
  kind: secrets
  store: kubernetes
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
