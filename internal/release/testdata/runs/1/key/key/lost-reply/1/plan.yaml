# In step 1, the operator's put of /orders/* commits, but the operator gets an error.
format: 1
config:
  - ../../../../../key.yaml
  - /project/key.yaml
workload: key
fault:
  pattern: lost-reply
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
