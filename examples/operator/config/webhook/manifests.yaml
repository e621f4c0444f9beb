apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: mutating-webhook-configuration
  annotations:
    cert-manager.io/inject-ca-from: cache-operator-system/cache-operator-serving-cert
webhooks:
- name: mutate.caches.demo.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service: {namespace: system, name: webhook-service, path: /mutate-demo-example-com-v1-cache}
  rules:
  - {apiGroups: [demo.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [caches]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: validating-webhook-configuration
  annotations:
    cert-manager.io/inject-ca-from: cache-operator-system/cache-operator-serving-cert
webhooks:
- name: validate.caches.demo.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  clientConfig:
    service: {namespace: system, name: webhook-service, path: /validate-demo-example-com-v1-cache}
  rules:
  - {apiGroups: [demo.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [caches]}
