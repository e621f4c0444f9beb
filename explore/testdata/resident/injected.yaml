apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: self, namespace: resident-system}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving, namespace: resident-system}
spec: {secretName: serving, dnsNames: [hooks.resident-system.svc], issuerRef: {name: self}}
