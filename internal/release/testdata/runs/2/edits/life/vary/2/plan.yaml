# In step 3, the user edits Cache demo (remove spec.eviction).
format: 2
config:
  - operator/edits.yaml
workload: life
partial: true
faults:
  - pattern: vary
    step: 3
    object:
      apiVersion: demo.example.com/v1
      kind: Cache
      name: demo
    edit: remove spec.eviction
steps:
  - apply:
      - apiVersion: v1
        kind: Secret
        metadata:
          name: backup
        stringData:
          token: example
      - apiVersion: demo.example.com/v1
        kind: Cache
        metadata:
          name: demo
        spec:
          backupSecret: backup
          eviction: lru
          persistent: true
          replicas: 1
  - vary:
      apiVersion: demo.example.com/v1
      kind: Cache
      name: demo
      edits: 30
  - patch:
      apiVersion: demo.example.com/v1
      kind: Cache
      name: demo
      merge:
        spec:
          eviction: null
