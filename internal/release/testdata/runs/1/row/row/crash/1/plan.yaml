# In step 1, the operator is killed once its insert of entry has committed, and restarts.
format: 1
config:
  - ../../../../../row.yaml
  - /project/row.yaml
workload: row
fault:
  pattern: crash
  step: 1
  write:
    store: postgres
    verb: insert
    kind: entry
    occurrence: 1
steps:
  - exec:
      command:
        - ./operator
        - --call=${PORT_1}
      retry: true
