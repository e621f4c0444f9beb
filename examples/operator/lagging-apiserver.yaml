# After step 3, the operator restarts on an API server whose cache is still at step 2.
format: 2
config: [racelab-apiservers.yaml]
workload: recreate
faults:
  - {pattern: apiserver-failure, variant: start-at-delete, step: 3, back: 2}
steps:
  - apply: &persistent {apiVersion: demo.example.com/v1, kind: Cache, metadata: {name: demo}, spec: {replicas: 1, persistent: true}}
  - delete: {apiVersion: demo.example.com/v1, kind: Cache, name: demo}
  - apply: *persistent
