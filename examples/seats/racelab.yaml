# A service on etcd alone, so no kube-apiserver is started.
operator:
  command: [./bin/seats, serve, "127.0.0.1:${PORT_1}"]
  env: {ETCD_ENDPOINTS: "${ETCD_ENDPOINTS}"}
  readyPort: ${PORT_1}
etcd: {}
workloads:
  - name: two-guests
    steps:
      - exec: [./bin/seats, book, "127.0.0.1:${PORT_1}", ada]
      - exec: [./bin/seats, book, "127.0.0.1:${PORT_1}", grace]
invariants:
  - name: no guest has two seats
    always: keys.all(a, keys.all(b, a == b || keys[a] != keys[b]))
