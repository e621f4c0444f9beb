operator: {command: [./bin/manager]}
manifests:
  - helm: chart
  - helm: {chart: chart, values: [settings.json], set: {crds.enabled: true}, release: second, namespace: system}
workloads: [{name: one, steps: [{apply: cache.yaml}]}]
