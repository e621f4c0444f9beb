# Two reference unit agents that take turns at restarting. The sound subject is numbered-grant.
operator:
  command: [./bin/rolling, --subject=inline-emit, "--etcd=${ETCD_ENDPOINTS}", --unit=unit-0, "--units=unit-0,unit-1", --restart-time=800ms]
programs:
  - name: peer
    command: [./bin/rolling, --subject=inline-emit, "--etcd=${ETCD_ENDPOINTS}", --unit=unit-1, "--units=unit-0,unit-1", --restart-time=800ms]
workloads:
  - name: restarts
    steps:
      - exec: [./bin/client, put, /relations/cluster/user/unit-1=first]
      - exec: [./bin/client, put, /relations/cluster/user/unit-0=second, /relations/cluster/user/unit-1=second]
ignore:
  - {name: /views/*, reason: Each agent logs there what its last hook saw.}
  - {name: /relations/restart/*, path: number, reason: Two requests that come at once count as one.}
invariants:
  - name: one unit is down at most
    always: keys.filter(k, keys[k] == 'down').size() <= 1
