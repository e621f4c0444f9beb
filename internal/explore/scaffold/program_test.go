package scaffold

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
)

const installation = queueCRDs + `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: pools, namespace: system}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: pools}, rules: [{apiGroups: [example.com], resources: ["*"], verbs: [watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: pools}, roleRef: {kind: ClusterRole, name: pools},
 subjects: [{kind: ServiceAccount, name: pools, namespace: system}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {LEVEL: high, pools.yaml: "a: b"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {token: abc}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: dashboard}, spec: {template: {spec: {containers: [{name: web}]}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pools, namespace: system}
spec:
  template:
    spec:
      serviceAccountName: pools
      initContainers: [{name: migrate}]
      containers:
        - name: main
          args: [run, --leader-elect, --config, /etc/pools/pools.yaml, --in=$(HERE), --watch-namespace=system, --status-addr=:8080,
            --db=postgres:5432, --workers=8080, --token-file=/run/token, --ca=/etc/ca/ca.crt, "--cost=$$(HERE) ${X}"]
          ports: [{containerPort: 8080}, {containerPort: 7000}]
          env:
            - {name: HERE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: LEVEL, valueFrom: {configMapKeyRef: {name: settings, key: LEVEL}}}
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: CACHE, value: /cache/$(LEVEL)}
          envFrom: [{prefix: DB_, secretRef: {name: token}}]
          volumeMounts:
            - {name: settings, mountPath: /etc/pools}
            - {name: token, mountPath: /run/token, subPath: token}
            - {name: ca, mountPath: /etc/ca}
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: settings, configMap: {name: settings}}
        - {name: token, secret: {secretName: token}}
        - {name: ca, secret: {secretName: absent}}
        - {name: cache, emptyDir: {}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: hooks}, spec: {template: {metadata: {labels: {app: hooks}}, spec: {
 containers: [{name: hooks, args: [--port=10250, --key=/tls/tls.key], ports: [{name: https, containerPort: 10250}], volumeMounts: [{name: tls, mountPath: /tls}]}],
 volumes: [{name: tls, secret: {secretName: issued}}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: hooks}, spec: {selector: {app: hooks}, ports: [{port: 80, targetPort: 1}, {port: 443, targetPort: https}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hooks}, webhooks: [{name: a, clientConfig: {service: {name: hooks}}}]}`

func TestADeploymentIsCarriedOverOrNamed(t *testing.T) {
	g := NewWithT(t)
	warnings, c, _ := written(t, map[string]string{"config/default/all.yaml": installation})
	g.Expect(c.Operator.Command.Words).To(Equal([]string{
		"./bin/manager", "run", "--config", "${POD_FILES}/etc/pools/pools.yaml", "--in=${NAMESPACE}", "--watch-namespace=${NAMESPACE}", "--status-addr=:${PORT_1}",
		"--db=postgres:5432", "--workers=8080", "--token-file=${POD_FILES}/run/token", "--cost=$(HERE) $${X}", "--leader-elect=false",
	}))
	g.Expect(c.Operator.Env).To(Equal(map[string]config.Text{"HERE": "${NAMESPACE}", "LEVEL": "high", "CACHE": "${POD_FILES}/cache/high", "DB_token": "abc"}))
	g.Expect(c.Operator.Files).To(HaveExactElements(HaveField("Path", "/cache"),
		HaveField("Content", HaveKeyWithValue("/etc/pools/pools.yaml", "a: b")), HaveField("Content", map[string]string{"/run/token": "abc"})))
	g.Expect(c.Users()).To(Equal(map[string]string{"operator": "system:serviceaccount:system:pools"}))

	g.Expect(c.WebhookServer()).To(Equal("webhook"))
	g.Expect(c.Programs[0].Command.Words).To(Equal([]string{"./bin/webhook", "--port=${PORT_2}", "--key=${CERT_DIR}/tls.key"}))
	g.Expect(c.Programs[0].WebhookPort).To(BeEquivalentTo("${PORT_2}"))
	for _, named := range []string{"Deployment dashboard", "container migrate", "--ca=/etc/ca/ca.crt", "takes NODE", "port 7000"} {
		g.Expect(warnings).To(ContainElement(ContainSubstring(named)))
	}
}

func TestAChartIsFoundAndItsMissingHelmNamed(t *testing.T) {
	t.Setenv("RACELAB_HELM_BINARY", "./no-helm")
	path := projectOf(t, map[string]string{"deploy/charts/pools/Chart.yaml": "name: pools", "vendor/other/Chart.yaml": "name: other"})
	NewWithT(t).Expect(Write(t.Context(), path, nil)).Error().To(MatchError(And(
		ContainSubstring("deploy/charts/pools was passed over: correct or unset RACELAB_HELM_BINARY"), Not(ContainSubstring("vendor")))))
}
