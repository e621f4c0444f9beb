apiVersion: etcd.example.com/v1
kind: EtcdCluster
metadata:
  name: demo
spec:
  size: 3
