# In step 2, the operator's update of configmaps demo-config number 2 is refused with a conflict.
format: 1
config:
  - racelab.yaml
workload: scale-down
fault:
  pattern: failed-write
  step: 2
  write:
    store: kubernetes
    verb: update
    kind: configmaps
    name: demo-config
    occurrence: 2
  conflict: true
steps:
  - apply:
      - apiVersion: example.com/v1
        kind: Cluster
        metadata:
          name: demo
        spec:
          mode: "on"
          replicas: 3
  - patch:
      apiVersion: example.com/v1
      kind: Cluster
      name: demo
      merge:
        spec:
          mode: null
  - wait:
      until: size(objects) > 1
      timeout: 1m0s
  - exec:
      command:
        - ./client
        - ${PORT_1}
      retry: false
  - finish:
      selector: app=demo
      phase: Failed
  - delete:
      apiVersion: example.com/v1
      kind: Cluster
      name: demo
