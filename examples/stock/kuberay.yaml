# KubeRay 1.5.0, from its folder ray-operator.
operator:
  command:
    - ./bin/manager
    - --feature-gates=RayClusterStatusConditions=true
    - --enable-leader-election=false
    - --metrics-addr=0
    - --health-probe-bind-address=0
  # A container has no route out.
  container: true
  serviceAccount: kuberay-operator
  env:
    ENABLE_WEBHOOKS: "false"
manifests: [config/default]
cluster:
  controllers: [job]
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
