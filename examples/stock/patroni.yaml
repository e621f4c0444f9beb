# Debian's Patroni, in two copies, on three members of etcd. patroni.sh shortens ttl from 30 s to 10 s, and loop_wait from 10 s to 1 s.
operator:
  command: [./patroni.sh, run]
  env: {NAME: "${REPLICA}", ETCD: "${ETCD_ENDPOINTS}", API_PORT: "${PORT_1}", DATABASE_PORT: "${PORT_2}"}
  replicas: 2
  readyPort: ${PORT_1}
etcd: {members: 3}
settle: {quiet: 1500ms, patience: 3s, deadline: 15s}
references: 2
data:
  write: [./patroni.sh, put, "${VALUE}"]
  read: [./patroni.sh, list]
workloads:
  - name: values
    steps:
      - wait: keys.filter(k, k.contains('/members/') && keys[k].state == 'running').size() == 2
      - data: 2
      - data: 2
ignore:
  - {name: /service/demo/status, reason: It has the position in the log.}
  - {path: xlog_location, reason: So does this.}
  - {name: /service/demo/history, reason: A failover rightly adds to it.}
  - {path: timeline, reason: A failover rightly raises it.}
invariants:
  - name: one primary at most
    always: keys.filter(k, k.contains('/members/') && keys[k].role == 'master' && keys[k].state == 'running').size() <= 1
