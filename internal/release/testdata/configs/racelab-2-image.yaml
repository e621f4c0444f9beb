operator:
  image: manager:2
  previous: {image: "manager:1", args: [--first-release]}
cluster: {network: isolated}
workloads: [{name: one, steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: in}}}]}]
