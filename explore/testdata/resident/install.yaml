apiVersion: apps/v1
kind: Deployment
metadata: {name: made-up-resident, namespace: resident-system}
spec:
  selector: {matchLabels: {app: resident}}
  template:
    metadata: {labels: {app: resident, team: blue}}
    spec:
      serviceAccountName: resident
      initContainers:
        - name: prepare
          image: example.invalid/resident
          command: [/resident, --prepare]
          env: [&name {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          volumeMounts: [{name: scratch, mountPath: /work}]
      containers:
        - {name: metrics-proxy, image: example.invalid/proxy}
        - name: main
          image: example.invalid/resident
          command: [/resident]
          args: ["--greeting=$(WORD) from $(ACCOUNT)"]
          env:
            - {name: WORD, valueFrom: {configMapKeyRef: {name: settings, key: word}}}
            - {name: ACCOUNT, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}
            - *name
          ports: [{name: hooks, containerPort: 9444}]
          readinessProbe: {httpGet: {path: /ready, port: 8080}}
          volumeMounts:
            - {name: settings, mountPath: /etc/resident}
            - {name: about, mountPath: /etc/resident/about}
            - {name: settings, mountPath: /resident.conf, subPath: word}
            - {name: serving, mountPath: /certs}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: settings}}
        - {name: about, projected: {sources: [{downwardAPI: {items: [{path: team, fieldRef: {fieldPath: "metadata.labels['team']"}}]}}]}}
        - {name: serving, secret: {secretName: serving}}
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: resident-system}
data: {word: hello, colour: green}
---
apiVersion: v1
kind: Service
metadata: {name: hooks, namespace: resident-system}
spec: {selector: {app: resident}, ports: [{port: 8443, targetPort: hooks}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: resident}
webhooks:
  - name: mark.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: hooks, namespace: resident-system, port: 8443, path: /mark}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
    matchConditions: [{name: input, expression: "object.metadata.name == 'in'"}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: resident, namespace: resident-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: resident}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: resident}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: resident}
subjects: [{kind: ServiceAccount, name: resident, namespace: resident-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: resident, namespace: resident-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, update]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: resident, namespace: resident-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: resident}
subjects: [{kind: ServiceAccount, name: resident, namespace: resident-system}]
