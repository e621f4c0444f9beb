# In step 1, the operator is killed once its put of /orders/* has committed, and restarts.
format: 1
config:
  - ../../../../../key.yaml
  - /project/key.yaml
workload: key
fault:
  pattern: crash
  step: 1
  write:
    store: etcd
    verb: put
    name: /orders/*
    occurrence: 1
steps:
  - exec:
      command:
        - ./operator
        - --call=${PORT_1}
      retry: true
