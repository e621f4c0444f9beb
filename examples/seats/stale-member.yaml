# From step 1 through step 2, a member of etcd is cut off from the others, and serves the operator's list of /seats/.
format: 5
config: [racelab-members.yaml]
workload: two-guests
faults:
  - {pattern: etcd-failure, variant: stale-read, step: 1, through: 2, call: {store: etcd, verb: list, name: /seats/, any: true, occurrence: 1}}
steps:
  - http: PUT http://127.0.0.1:${PORT_1}/bookings/ada
  - http: PUT http://127.0.0.1:${PORT_1}/bookings/grace
