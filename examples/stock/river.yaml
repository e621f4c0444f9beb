# A service on River. Its source is in explore/testdata/stock/services.
operator:
  command: [./bin/river, serve]
  env: {DATABASE_URL: "${POSTGRES_URL}", PORT: "${PORT_1}"}
  readyPort: ${PORT_1}
programs:
  - {name: migrate, command: [./bin/river, migrate], env: {DATABASE_URL: "${POSTGRES_URL}"}, once: true}
postgres: {init: [river.sql]}
# River looks for stuck jobs each 30 s, which no setting changes.
settle: {deadline: 45s}
workloads:
  - name: order
    steps:
      - http: PUT http://127.0.0.1:${PORT_1}/orders/a
