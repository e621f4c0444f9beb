# From step 1 through step 2, the replica of Postgres lags.
format: 5
workload: orders
faults:
  - pattern: postgres-failure
    variant: replica-lags
    step: 1
    through: 2
steps:
  - http: {method: POST, url: "http://127.0.0.1:${PORT_1}/orders", headers: {Accept: text/plain}, body: {seat: 7}, retry: true}
  - sql: SELECT count(*) FROM orders
  - data: 3
