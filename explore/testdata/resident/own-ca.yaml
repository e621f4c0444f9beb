apiVersion: v1
kind: Secret
metadata: {name: serving, namespace: resident-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: resident-ca}
rules: [{apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [get, update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: resident-ca}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: resident-ca}
subjects: [{kind: ServiceAccount, name: resident, namespace: resident-system}]
