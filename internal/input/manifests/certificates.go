package manifests

import (
	"encoding/base64"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/server/pki"
)

// SuppliedAnnotation marks an object that the lab has made for an actor's own pod.
const SuppliedAnnotation = "racelab.example/supplied"

// Issue returns the Secrets that cert-manager would make for the Certificates among the objects.
func Issue(objects []Object) ([]Object, error) {
	var secrets []Object
	for _, o := range objects {
		name, _, _ := unstructured.NestedString(o.Object, "spec", "secretName")
		if kind := o.GroupVersionKind(); kind.Group != "cert-manager.io" || kind.Kind != "Certificate" || name == "" {
			continue
		}
		if slices.ContainsFunc(objects, func(other Object) bool {
			return other.GetKind() == "Secret" && other.GetName() == name && other.GetNamespace() == o.GetNamespace() && other.Object["data"] != nil
		}) {
			continue
		}
		hosts, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "dnsNames")
		secret, err := ServingSecret(o, name, hosts)
		if err != nil {
			return nil, o.Place.Errorf("issue the %s: %w", o, err)
		}
		secrets = append(secrets, secret)
	}
	return secrets, nil
}

// ServingSecret returns a Secret beside an object, with a new certificate for the hosts.
func ServingSecret(beside Object, name string, hosts []string) (Object, error) {
	identity, err := pki.New(hosts...)
	encode := base64.StdEncoding.EncodeToString
	secret := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls",
		"data": map[string]any{"ca.crt": encode(identity.Authority), "tls.crt": encode(identity.Certificate), "tls.key": encode(identity.Key)},
	}}
	secret.SetNamespace(beside.GetNamespace())
	secret.SetName(name)
	secret.SetAnnotations(map[string]string{SuppliedAnnotation: "true"})
	return Object{secret, beside.Place}, err
}
