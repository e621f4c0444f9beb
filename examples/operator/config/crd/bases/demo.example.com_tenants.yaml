apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tenants.demo.example.com
spec:
  group: demo.example.com
  names: {kind: Tenant, listKind: TenantList, plural: tenants, singular: tenant}
  scope: Cluster
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [tier]
            properties:
              tier: {type: string}
          status:
            type: object
            properties:
              account: {type: integer}
              phase: {type: string}
