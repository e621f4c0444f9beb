# The tenants: a cluster-scoped resource whose state is also in Postgres.
operator:
  command: [./bin/manager, --leader-elect=false, --health-probe-bind-address=0]
  env:
    ENABLE_WEBHOOKS: "false"
    DATABASE_URL: ${POSTGRES_URL}
manifests: [config/crd/bases]
postgres: {init: [schema.sql]}
workloads:
  - name: tenant
    steps:
      - apply: {apiVersion: demo.example.com/v1, kind: Tenant, metadata: {name: acme}, spec: {tier: free}}
      - patch: {apiVersion: demo.example.com/v1, kind: Tenant, name: acme, merge: {spec: {tier: paid}}}
      - delete: {apiVersion: demo.example.com/v1, kind: Tenant, name: acme}
