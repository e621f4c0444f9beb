# Argo's settings for keeping node statuses in Postgres, which argo.yaml applies.
apiVersion: v1
kind: Secret
metadata: {name: database}
stringData: {user: "${POSTGRES_USER}", password: "${POSTGRES_PASSWORD}"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: workflow-controller-configmap}
data:
  config: |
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
