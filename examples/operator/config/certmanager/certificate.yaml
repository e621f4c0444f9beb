apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: selfsigned-issuer
  namespace: system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: serving-cert
  namespace: system
spec:
  dnsNames: [cache-operator-webhook-service.cache-operator-system.svc]
  issuerRef: {kind: Issuer, name: cache-operator-selfsigned-issuer}
  secretName: webhook-server-cert
