resources:
- demo_v1_cache.yaml
- demo_v1alpha1_cache.yaml
