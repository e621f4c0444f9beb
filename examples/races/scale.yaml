# A reference operator that removes one datacenter at a time. The sound subject is step-from-actual.
operator:
  command: [./bin/scale, --subject=restore-old]
manifests: [../../fixtures/operators/scale/crd.yaml]
workloads:
  - name: scale-down
    steps:
      - apply: {apiVersion: racelab.example/v1, kind: Cluster, metadata: {name: demo}, spec: {datacenters: [a, b, c]}}
      - patch: {apiVersion: racelab.example/v1, kind: Cluster, name: demo, merge: {spec: {datacenters: [a, b]}}}
      - patch: {apiVersion: racelab.example/v1, kind: Cluster, name: demo, merge: {spec: {datacenters: [a]}}}
