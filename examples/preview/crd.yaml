apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: previews.preview.example.com
spec:
  group: preview.example.com
  names: {kind: Preview, plural: previews}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string, minLength: 1}
                settings: {type: string}
                ttlSeconds: {type: integer, minimum: 0, maximum: 2592000}
