# One step, from which racelab makes up each situation.
operator:
  build: .
  env:
    BUG: ""
manifests: [crd.yaml]
cluster: {controllers: [deployment, replicaset]}
workloads:
  - name: preview
    steps:
      - apply:
          - {apiVersion: v1, kind: ConfigMap, metadata: {name: flags}, data: {THEME: dark}}
          - {apiVersion: preview.example.com/v1, kind: Preview, metadata: {name: demo}, spec: {image: "web:1", settings: flags}}
