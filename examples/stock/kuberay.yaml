# The stock KubeRay operator. `make explore-stock` links its binary to ./operator
# and its config/crd/bases to ./crds.
operator:
  command: [./operator, --enable-leader-election=false, --metrics-addr=0, --health-probe-bind-address=0]
  container: true
manifests: [crds]
workloads:
  - name: scale-workers
    steps:
      - apply:
          apiVersion: ray.io/v1
          kind: RayCluster
          metadata: {name: demo}
          spec:
            headGroupSpec:
              rayStartParams: {}
              template:
                spec:
                  containers: [{name: head, image: ray}]
            workerGroupSpecs:
              - groupName: small
                replicas: 2
                minReplicas: 0
                maxReplicas: 4
                rayStartParams: {}
                template:
                  spec:
                    containers: [{name: worker, image: ray}]
      - patch:
          apiVersion: ray.io/v1
          kind: RayCluster
          name: demo
          json: [{op: replace, path: /spec/workerGroupSpecs/0/replicas, value: 1}]
      - delete: {apiVersion: ray.io/v1, kind: RayCluster, name: demo}
