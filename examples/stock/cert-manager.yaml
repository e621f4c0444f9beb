# cert-manager 1.21.3. The main package that the test builds serves no probe.
operator:
  deployment: cert-manager
  command: [./bin/manager]
programs:
  - name: webhook
    deployment: cert-manager-webhook
    command: [./bin/webhook]
manifests: [{helm: {chart: deploy/charts/cert-manager, set: {crds.enabled: true, livenessProbe.enabled: false}}}]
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
