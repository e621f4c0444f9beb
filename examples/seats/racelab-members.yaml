# The same service on three members, any of which may answer its reads.
operator:
  command: [./bin/seats, serve, "127.0.0.1:${PORT_1}"]
  env: {ETCD_ENDPOINTS: "${ETCD_ENDPOINTS}", READS: serializable}
  readyPort: ${PORT_1}
etcd: {members: 3}
patterns: [etcd-failure]
workloads:
  - name: two-guests
    steps:
      - http: PUT http://127.0.0.1:${PORT_1}/bookings/ada
      - http: PUT http://127.0.0.1:${PORT_1}/bookings/grace
