{{- if .Values.crds.install }}
{{ .Files.Get "crd.yaml" }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ .Release.Name }}}
rules:
  - {apiGroups: [demo.racelab.example], resources: [greetings, greetings/status], verbs: [get, watch, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: {{ toJson .Values.verbs }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ .Release.Name }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}}
subjects: [{kind: ServiceAccount, name: {{ .Release.Name }}, namespace: {{ .Release.Namespace }}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {template: {{ quote .Values.template }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }}}
spec:
  template:
    spec:
      serviceAccountName: {{ .Release.Name }}
      containers:
        - name: main
          command: [/usr/bin/python3, greeter.py, /etc/greeter/template]
          volumeMounts: [{name: settings, mountPath: /etc/greeter}]
      volumes: [{name: settings, configMap: {name: settings}}]
