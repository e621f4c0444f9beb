# In step 15, the operator's link to kubernetes is slow.
format: 1
config:
  - ../configs/racelab.yaml
workload: every-step
fault:
  pattern: latency
  step: 15
  store: kubernetes
steps:
  - apply:
      - apiVersion: example.com/v1
        kind: Cache
        metadata:
          name: demo
        spec:
          replicas: 1
  - apply:
      - apiVersion: v1
        kind: ServiceAccount
        metadata:
          name: demo-manager
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: inline
  - apply:
      - apiVersion: example.com/v1
        kind: Cache
        metadata:
          name: demo
        spec:
          replicas: 1
      - apiVersion: v1
        kind: ConfigMap
        metadata:
          name: listed
  - patch:
      apiVersion: example.com/v1
      kind: Cache
      name: demo
      merge:
        spec:
          note: null
          replicas: 2
  - patch:
      apiVersion: example.com/v1
      kind: Cache
      namespace: ${NAMESPACE}
      name: demo
      subresource: status
      json:
        - op: add
          path: /status
          value:
            phase: Ready
  - wait:
      until: size(objects) > 1
  - wait:
      until: size(objects) > 2
      timeout: 1m0s
  - finish:
      name: demo-0
      phase: Succeeded
  - finish:
      selector: app=job
      phase: Failed
  - finish:
      phase: Succeeded
  - finish:
      phase: Succeeded
  - exec:
      command:
        - ./bin/client
        - add
        - --port=${PORT_2}
      retry: true
  - exec:
      command:
        - ./bin/client
        - add
        - a
      retry: true
  - exec:
      command:
        - ./bin/client
        - add
        - b
      retry: false
  - delete:
      apiVersion: v1
      kind: ConfigMap
      namespace: ${NAMESPACE}
      name: inline
  - delete:
      apiVersion: example.com/v1
      kind: Cache
      name: demo
