# After step 3, the operator restarts and first sees caches.example.com as they were at the delete in step 2.
format: 1
config:
  - ../configs/racelab.yaml
workload: every-step
fault:
  pattern: time-travel
  step: 3
  kind: caches.example.com
  back: 2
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
