package manifests

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// `make test-helm` runs helm itself. This is what becomes of its output.
func TestAChartIsInstalledInEachRunsNamespace(t *testing.T) {
	const rendered = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: HOME}, data: {host: db.HOME.svc}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, subjects: [{namespace: HOME}]}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: a}, webhooks: [{namespaceSelector: {matchExpressions: [
 {operator: NotIn, values: [HOME]}, {operator: In, values: [HOME]}]}}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: early, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: check, annotations: {helm.sh/hook: post-install}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: test, annotations: {helm.sh/hook: test}}}
---
{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com}, spec: {service: {name: a}}}`
	g := NewWithT(t)
	objects, err := Parse("out", []byte(strings.ReplaceAll(rendered, "HOME", homePlaceholder)))
	g.Expect(err).NotTo(HaveOccurred())
	for _, o := range objects {
		o.installIn("")
	}
	kept, left := ForLab(objects)
	g.Expect(left).To(HaveExactElements(HaveField("String()", "Job check"), HaveField("String()", "Secret test"), HaveField("GetKind()", "APIService")))
	g.Expect(kept[0].MarshalJSON()).To(And(ContainSubstring(`"db.${NAMESPACE}.svc"`), ContainSubstring(`"namespace":"${NAMESPACE}"`)))
	g.Expect(kept[1].MarshalJSON()).NotTo(ContainSubstring("${"))
	g.Expect(kept[2].MarshalJSON()).To(ContainSubstring(`{"operator":"NotIn","values":["racelab-home"]},{"operator":"In","values":["${NAMESPACE}"]}`))

	kept[3].installIn("system")
	g.Expect(kept[3].GetNamespace()).To(Equal("system"))
}
