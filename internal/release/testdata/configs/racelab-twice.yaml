operator:
  command: [./bin/manager, --case=twice]
references: 2
settle: {patience: 1s, deadline: 2s, timeout: 30s}
workloads:
  - name: twice
    steps:
      - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: in}}
ignore:
  - {kind: ConfigMap, path: data.seen, reason: It is a time.}
invariants:
  - name: one copy at most
    always: objects.filter(o, o.kind == 'ConfigMap' && o.metadata.name.startsWith('copy-')).size() <= 1
  - name: the input is there
    eventually: object.ConfigMap['in'].kind == 'ConfigMap'
