# In step 2, the leader is paused, and resumes after its successor has acted.
format: 1
config:
  - ../configs/racelab.yaml
workload: every-step
fault:
  pattern: failover
  step: 2
  pause: true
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
