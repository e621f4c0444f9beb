resources:
- bases/demo.example.com_caches.yaml
- bases/demo.example.com_tenants.yaml
patches:
- path: patches/webhook_in_caches.yaml
configurations:
- kustomizeconfig.yaml
