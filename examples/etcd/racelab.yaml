operator:
  command: [./bin/manager]
  env:
    ETCD_IMAGE: example.com/etcd:3.6
manifests: [config/crd.yaml]
cluster:
  pods: real
  nodes: 3
  images:
    example.com/etcd:3.6: {command: [./bin/etcd]}
data:
  write: [./bin/client, "http://demo:2379", put, "${VALUE}"]
  read: [./bin/client, "http://demo:2379", list]
settle: {timeout: 45s} # These members start, and elect a leader, within seconds.
workloads:
  - name: roll
    steps:
      - apply: config/sample.yaml
      - patch: {apiVersion: etcd.example.com/v1, kind: EtcdCluster, name: demo, merge: {spec: {logLevel: info}}}
  - name: resize
    steps:
      - apply: config/sample.yaml
      - patch: {apiVersion: etcd.example.com/v1, kind: EtcdCluster, name: demo, merge: {spec: {size: 2}}}
      - patch: {apiVersion: etcd.example.com/v1, kind: EtcdCluster, name: demo, merge: {spec: {size: 3}}}
  - name: shrink
    steps:
      - apply: config/sample.yaml
      - patch: {apiVersion: etcd.example.com/v1, kind: EtcdCluster, name: demo, merge: {spec: {size: 1}}}
      - delete: {apiVersion: etcd.example.com/v1, kind: EtcdCluster, name: demo}
