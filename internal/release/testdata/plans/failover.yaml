# In step 2, the leader is killed, and the standby takes over.
format: 1
config:
  - ../configs/racelab.yaml
workload: every-step
fault:
  pattern: failover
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
