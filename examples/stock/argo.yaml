# The stock Argo workflow controller, with node statuses offloaded to Postgres.
# `make explore-stock` links its binary to ./operator and its
# manifests/base/crds/minimal to ./crds. It listens on fixed ports, so each copy
# gets a network of its own.
operator:
  command: [./operator, "--kubeconfig=${KUBECONFIG}", "--namespace=${NAMESPACE}", --namespaced]
  container: true
  fixedPorts: true
  env:
    LEADER_ELECTION_DISABLE: "true"
    ALWAYS_OFFLOAD_NODE_STATUS: "true"
    DEFAULT_REQUEUE_TIME: 200ms # shortened from 10s
postgres: {}
manifests:
  - crds
  - apiVersion: v1
    kind: Secret
    metadata: {name: database}
    stringData: {user: "${POSTGRES_USER}", password: "${POSTGRES_PASSWORD}"}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: workflow-controller-configmap}
    data:
      config: |
        metricsConfig: {enabled: false}
        persistence:
          nodeStatusOffLoad: true
          postgresql:
            host: ${POSTGRES_HOST}
            port: ${POSTGRES_PORT}
            database: ${POSTGRES_DATABASE}
            tableName: argo_workflows
            ssl: true
            sslMode: disable
            userNameSecret: {name: database, key: user}
            passwordSecret: {name: database, key: password}
ignore:
  - kind: argo_workflows
    reason: Each state that the controller saves gets a row, and those that the Workflow does not name are collected only after 5 minutes.
  - {kind: Workflow, path: status.resourcesDuration, reason: It measures how long the pod ran.}
  - {kind: Workflow, path: status.nodes.*.resourcesDuration, reason: It measures how long the pod ran.}
settle:
  patience: 3s # The controller rests for 1 s after each update.
workloads:
  - name: one-pod
    steps:
      - apply:
          apiVersion: argoproj.io/v1alpha1
          kind: Workflow
          metadata: {name: demo}
          spec:
            entrypoint: main
            automountServiceAccountToken: true
            templates:
              - name: main
                container: {image: worker, command: [work]}
      - finish: {phase: Failed}
      - delete: {apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: demo}
