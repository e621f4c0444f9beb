apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: manager-role
rules:
- apiGroups: [demo.example.com]
  resources: [caches, caches/status, caches/finalizers, tenants, tenants/status]
  verbs: [get, list, watch, update]
- apiGroups: [""]
  resources: [configmaps, events, persistentvolumeclaims, pods, secrets, services]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
