operator:
  image: operator:1.0
  args: [--leader-elect=false, "--namespace=${NAMESPACE}"]
cluster: {}
postgres: {}
patterns: [reference]
workloads: [{name: one, steps: {apply: cache.yaml}}]
