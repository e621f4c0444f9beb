# In step 1, the operator's update of caches.example.com demo (status) number 2 is refused with a conflict.
format: 1
config:
  - ../configs/racelab.yaml
workload: every-step
fault:
  pattern: failed-write
  step: 1
  write:
    store: kubernetes
    verb: update
    kind: caches.example.com
    name: demo
    subresource: status
    occurrence: 2
  conflict: true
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
