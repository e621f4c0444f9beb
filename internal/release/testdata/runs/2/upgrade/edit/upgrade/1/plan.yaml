# The previous release runs through step 1, and then the new one takes over.
format: 2
config:
  - operator/upgrade.yaml
workload: edit
faults:
  - pattern: upgrade
    step: 1
steps:
  - apply:
      - apiVersion: demo.example.com/v1
        kind: Cache
        metadata:
          name: demo
        spec:
          replicas: 1
  - patch:
      apiVersion: demo.example.com/v1
      kind: Cache
      name: demo
      merge:
        spec:
          eviction: lfu
