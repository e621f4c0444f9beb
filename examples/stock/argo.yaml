# Argo Workflows 4.0.5, with node statuses offloaded to Postgres.
operator:
  command:
    - ./bin/manager
    # It reads its settings there, which its Role then allows.
    - --namespace=${NAMESPACE}
  serviceAccount: argo
  env:
    LEADER_ELECTION_IDENTITY: "${REPLICA}"
    # A restart need not wait for the lease.
    LEADER_ELECTION_DISABLE: "true"
    # Offload even a small Workflow.
    ALWAYS_OFFLOAD_NODE_STATUS: "true"
    # Shortened from 10 s.
    DEFAULT_REQUEUE_TIME: 200ms
# The CRDs without their 11 MB of schemas, and the settings for offloading.
manifests: [manifests/base/crds/minimal, manifests/cluster-install-no-crds, argo-offload.yaml]
# For offloading.
postgres: {}
# Only the row that the Workflow names counts.
ignore:
  - {kind: argo_workflows, reason: Old rows are collected only after 5 minutes.}
  - {kind: Workflow, path: "*.resourcesDuration", reason: It measures how long the pod ran.}
cluster:
  controllers: []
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
