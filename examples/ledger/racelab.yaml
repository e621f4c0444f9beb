# A service on Postgres and its replica, after two copies of its migration.
operator:
  build: .
  args: [serve]
  env: {DATABASE_URL: "${POSTGRES_URL}", REPLICA_URL: "${POSTGRES_REPLICA_URL}", PORT: "${PORT_1}"}
  readyPort: ${PORT_1}
programs:
  - name: migrate
    build: .
    args: [migrate]
    env: {DATABASE_URL: "${POSTGRES_URL}"}
    once: true
    replicas: 2
postgres: {replicas: 1}
data:
  write: [curl, -fsS, -X, PUT, -d, '{"amount": 1}', "http://127.0.0.1:${PORT_1}/entries/${VALUE}"]
  read: [curl, -fsS, "http://127.0.0.1:${PORT_1}/entries"]
workloads:
  - name: withdrawals
    steps:
      - http: {method: PUT, url: "http://127.0.0.1:${PORT_1}/entries/rent", body: {amount: -80}}
      - http: {method: PUT, url: "http://127.0.0.1:${PORT_1}/entries/car", body: {amount: -80}}
      - http: http://127.0.0.1:${PORT_1}/balance
      - sql: SELECT id, amount FROM entries
