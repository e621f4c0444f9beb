# After step 1, the operator restarts and gets its lists in reverse order.
format: 2
config:
  - operator/edits.yaml
workload: life
partial: true
faults:
  - pattern: restart
    variant: reordered
    step: 1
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
