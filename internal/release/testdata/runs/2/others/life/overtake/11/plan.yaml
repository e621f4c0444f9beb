# In step 1, the operator's update of caches.demo.example.com demo is held while another client annotates that object.
format: 2
config:
  - operator/others.yaml
workload: life
partial: true
faults:
  - pattern: overtake
    variant: other-writer
    step: 1
    call:
      store: kubernetes
      verb: update
      kind: caches.demo.example.com
      name: demo
      occurrence: 1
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
