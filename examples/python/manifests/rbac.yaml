apiVersion: v1
kind: ServiceAccount
metadata: {name: greeter, namespace: greeter-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: greeter}
rules:
  - {apiGroups: [demo.racelab.example], resources: [greetings], verbs: [get, list, watch]}
  - {apiGroups: [demo.racelab.example], resources: [greetings/status], verbs: [patch]}
  # The operator never deletes one, and racelab says so.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: greeter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: greeter}
subjects: [{kind: ServiceAccount, name: greeter, namespace: greeter-system}]
