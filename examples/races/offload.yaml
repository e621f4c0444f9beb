# A reference operator that keeps one object in Kubernetes and Postgres. The sound
# subject is abort-retry. The retention is shortened from 5 minutes to 3 s.
operator:
  command: [./bin/offload, --subject=pointer-reapply, "--listen=127.0.0.1:${PORT_1}", --collect, --retention=3s, --interval=500ms]
  env: {DATABASE_URL: "${POSTGRES_URL}"}
  readyPort: ${PORT_1}
manifests: [../../fixtures/operators/offload/crd.yaml]
settle: {patience: 4500ms}
workloads:
  - name: nodes
    steps:
      - exec: [./bin/client, post, "http://127.0.0.1:${PORT_1}/update", '{"workflow": "w", "nodes": {"a": {"phase": "Running"}, "b": {"phase": "Running"}}}']
      - together:
          - exec: [./bin/client, post, "http://127.0.0.1:${PORT_1}/update", '{"workflow": "w", "nodes": {"a": {"phase": "Succeeded"}}}']
          - exec: [./bin/client, post, "http://127.0.0.1:${PORT_1}/update", '{"workflow": "w", "nodes": {"b": {"phase": "Succeeded"}}}']
