# A reference operator that hands out ports, and its repair loop as a second program.
# The sound subject is txn-quorum. On three members, the pattern etcd-failure finds the stale list too.
operator:
  command: [./bin/allocator, --subject=map-cas, "--etcd=${ETCD_ENDPOINTS}", "--listen=127.0.0.1:${PORT_1}"]
  readyPort: ${PORT_1}
programs:
  - name: repair
    command: [./bin/allocator, --subject=map-cas, "--etcd=${ETCD_ENDPOINTS}", "--listen=127.0.0.1:${PORT_2}", --repair=ports, --interval=430ms]
etcd: {members: 3}
workloads:
  - name: ports
    steps:
      - exec: [./bin/client, post, "http://127.0.0.1:${PORT_1}/create", '{"pool": "ports", "name": "a", "address": "30001"}']
      - exec: [./bin/client, post, "http://127.0.0.1:${PORT_1}/delete", '{"pool": "ports", "name": "a"}']
      - exec: [./bin/client, post, "http://127.0.0.1:${PORT_1}/create", '{"pool": "ports", "name": "b", "address": "30001"}']
invariants:
  - name: each Service's port is marked as taken
    always: keys.all(k, !k.startsWith('/services/') || keys['/ranges/ports'].bits.charAt(int(keys[k].address) - 30000) == '1')
