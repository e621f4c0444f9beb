# In step 1, the operator's POST /buckets at cloud commits, but the operator gets an error.
format: 2
config:
  - operator/buckets.yaml
workload: bucket
partial: true
faults:
  - pattern: lost-reply
    step: 1
    call:
      store: cloud
      verb: post
      name: /buckets
      occurrence: 1
steps:
  - apply:
      - apiVersion: demo.example.com/v1
        kind: Cache
        metadata:
          name: demo
        spec:
          replicas: 1
