# In step 3, the user deletes Secret backup ahead of Cache demo, which refers to it.
format: 2
config:
  - operator/others.yaml
workload: life
partial: true
faults:
  - pattern: delete-order
    step: 3
    object:
      apiVersion: v1
      kind: Secret
      name: backup
    edit: Cache demo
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
  - delete:
      apiVersion: v1
      kind: Secret
      name: backup
  - delete:
      apiVersion: demo.example.com/v1
      kind: Cache
      name: demo
