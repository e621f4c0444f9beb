# After step 1, another client changes data.cache.conf of ConfigMap demo-config.
format: 2
config:
  - operator/others.yaml
workload: life
partial: true
faults:
  - pattern: drift
    step: 1
    object:
      apiVersion: v1
      kind: ConfigMap
      name: demo-config
    patch:
      - op: replace
        path: /data/cache.conf
        value: drifted
    edit: data.cache.conf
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
