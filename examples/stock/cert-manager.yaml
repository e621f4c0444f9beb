# cert-manager 1.21.3.
operator:
  command:
    - ./bin/manager
    - --v=2
    - "--cluster-resource-namespace=${NAMESPACE}"
    - --leader-election-namespace=kube-system
    # In place of the image for ACME, which is not run. A restart need not wait for the lease.
    - --leader-elect=false
    - --max-concurrent-challenges=60
  # A container has no route out.
  container: true
  serviceAccount: cert-manager
  env:
    POD_NAMESPACE: "${NAMESPACE}"
programs:
  - name: webhook
    command:
      - ./bin/webhook
      - --v=2
      - "--secure-port=${PORT_1}"
      - "--dynamic-serving-ca-secret-namespace=${NAMESPACE}"
      - --dynamic-serving-ca-secret-name=cert-manager-webhook-ca
      - --dynamic-serving-dns-names=cert-manager-webhook
      - "--dynamic-serving-dns-names=cert-manager-webhook.${NAMESPACE}"
      - "--dynamic-serving-dns-names=cert-manager-webhook.${NAMESPACE}.svc"
    container: true
    serviceAccount: cert-manager-webhook
    webhookPort: ${PORT_1}
    env:
      POD_NAMESPACE: "${NAMESPACE}"
manifests: [{helm: {chart: deploy/charts/cert-manager, set: {crds.enabled: true}}}]
cluster:
  controllers: []
workloads:
  - name: reissue
    steps:
      - apply: {apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own}, spec: {selfSigned: {}}}
      - apply:
          apiVersion: cert-manager.io/v1
          kind: Certificate
          metadata: {name: web}
          spec: {secretName: web-tls, dnsNames: [web.invalid], privateKey: {algorithm: ECDSA}, issuerRef: {name: own}}
      - patch: {apiVersion: cert-manager.io/v1, kind: Certificate, name: web, merge: {spec: {dnsNames: [www.invalid]}}}
