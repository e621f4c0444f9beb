# In step 1, the operator's insert of entry commits, but the operator gets an error.
format: 1
config:
  - ../../../../../row.yaml
  - /project/row.yaml
workload: row
fault:
  pattern: lost-reply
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
