# goose as a library, in two copies. Its source is in explore/testdata/stock/services. Without LOCK, it does what `goose up` does.
operator:
  command: [./bin/goose, goose-migrations]
  env: {DATABASE_URL: "${POSTGRES_URL}", LOCK: "yes"}
  once: true
  replicas: 2
