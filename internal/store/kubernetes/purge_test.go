package kubernetes_test

import (
	"testing"

	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	. "github.com/racelab/racelab/internal/labtest"
)

func TestAPastRunLeavesNoObjectAndTakesNoneOfAnother(t *testing.T) {
	t.Parallel()
	pool := newPool(t, `[{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: services.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Service, plural: services},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}]`)
	past, other := open(t, pool, false), open(t, pool, false)
	const held, template = "metadata: {name: mine, finalizers: [example.com/hold]}", "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: none}]}}"
	objects := []string{
		"apiVersion: example.com/v1, kind: Service",
		"apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}",
		"apiVersion: v1, kind: Endpoints",
		"apiVersion: v1, kind: Secret",
		"apiVersion: v1, kind: ReplicationController, spec: {replicas: 0, " + template + "}",
		"apiVersion: apps/v1, kind: Deployment, spec: {selector: {matchLabels: {a: b}}, " + template + "}",
		"apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}",
		"apiVersion: rbac.authorization.k8s.io/v1, kind: Role",
	}
	for _, r := range []*run{past, other} {
		for _, object := range objects {
			r.apply("{%s, %s}", object, held)
		}
		Check(t, r.Sync(r.ctx))
	}
	Check(t, past.Close(past.ctx))
	other.awaitNoNamespace(past.Namespace)

	var keys []string
	for _, stored := range Must(other.Etcd().Members()[0].Admin().Get(other.ctx, "/", clientv3.WithPrefix(), clientv3.WithKeysOnly()))(t).Kvs {
		keys = append(keys, string(stored.Key))
	}
	var left []string
	other.Expect(keys).NotTo(ContainElement(And(ContainSubstring(past.Namespace), Not(HavePrefix("/registry/events/")))))
	other.Expect(keys).To(ContainElement(HaveSuffix(other.Namespace+"/mine"), &left))
	other.Expect(left).To(HaveLen(len(objects)))
	Check(t, other.Close(other.ctx))
}
