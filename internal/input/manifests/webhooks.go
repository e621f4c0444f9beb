package manifests

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/wire/kubewire"
)

// webhookClients returns the clientConfig of each admission or conversion
// webhook that o declares. They are part of o, not copies.
func (o Object) webhookClients() []map[string]any {
	var holders []any
	if strings.HasSuffix(o.GetKind(), "WebhookConfiguration") {
		holders, _ = o.Object["webhooks"].([]any)
	} else if o.IsCRD() {
		conversion, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "conversion", "webhook")
		holders = []any{conversion}
	}
	var clients []map[string]any
	for _, holder := range holders {
		fields, _ := holder.(map[string]any)
		if client, ok := fields["clientConfig"].(map[string]any); ok {
			clients = append(clients, client)
		}
	}
	return clients
}

// WebhookServices returns those that o's webhooks call.
func (o Object) WebhookServices() []kubewire.Service {
	var services []kubewire.Service
	for _, client := range o.webhookClients() {
		if service, ok := serviceOf(client); ok {
			services = append(services, service)
		}
	}
	return services
}

// HasWebhooks reports whether o declares an admission or conversion webhook.
func (o Object) HasWebhooks() bool { return len(o.webhookClients()) > 0 }

// WithWebhooksAt returns a copy of o whose webhooks call address, and trust the
// PEM certificate ca.
func (o Object) WithWebhooksAt(address string, ca []byte) Object {
	o.Unstructured = o.DeepCopy()
	for _, client := range o.webhookClients() {
		path, _, _ := unstructured.NestedString(client, "service", "path")
		if url, ok := client["url"].(string); ok {
			_, path, _ = strings.Cut(strings.TrimPrefix(url, "https://"), "/")
		}
		delete(client, "service")
		client["url"] = "https://" + address + "/" + strings.TrimPrefix(path, "/")
		client["caBundle"] = base64.StdEncoding.EncodeToString(ca)
	}
	return o
}

// serviceOf returns false for a webhook that has a URL.
func serviceOf(client map[string]any) (kubewire.Service, bool) {
	name, ok, _ := unstructured.NestedString(client, "service", "name")
	port, _, _ := unstructured.NestedInt64(client, "service", "port")
	return kubewire.Service{Name: name, Port: int32(cmp.Or(port, 443))}, ok
}

// WithWebhooksThrough returns a copy of o whose webhooks trust the PEM certificate ca. Each still
// calls its Service if that is among the installed objects, and has an address. Any other
// calls address, with a path that [CutService] reads.
func (o Object) WithWebhooksThrough(installed []Object, address string, ca []byte) Object {
	pointed := o.WithWebhooksAt(address, ca)
	originals := o.webhookClients()
	for i, client := range pointed.webhookClients() {
		service, hasService := serviceOf(originals[i])
		namespace, _, _ := unstructured.NestedString(originals[i], "service", "namespace")
		isThere := slices.ContainsFunc(installed, func(s Object) bool {
			ip, _, _ := unstructured.NestedString(s.Object, "spec", "clusterIP")
			return s.GetKind() == "Service" && s.GetName() == service.Name && cmp.Or(s.GetNamespace(), RunNamespace) == namespace && ip != "None"
		})
		switch url, _ := client["url"].(string); {
		case isThere && (namespace != RunNamespace || !o.IsCRD()): // All runs share a CRD.
			delete(client, "url")
			client["service"], _, _ = unstructured.NestedMap(originals[i], "service")
		case hasService:
			client["url"] = strings.Replace(url, address, fmt.Sprint(address, kubewire.ServicePrefix, service.Name, "/", service.Port), 1)
		}
	}
	return pointed
}

// WithServicesInRun returns a copy of o whose webhooks call those Services in the namespace of each run.
func (o Object) WithServicesInRun(services map[kubewire.Service]int32) Object {
	o.Unstructured = o.DeepCopy()
	for _, client := range o.webhookClients() {
		if service, _ := serviceOf(client); services[service] != 0 {
			_ = unstructured.SetNestedField(client, RunNamespace, "service", "namespace") // It was just read from there.
		}
	}
	return o
}

// Distrusts reports whether one of o's webhooks calls the Service without trusting the PEM certificate ca.
func (o Object) Distrusts(service string, ca []byte) bool {
	return slices.ContainsFunc(o.webhookClients(), func(client map[string]any) bool {
		encoded, _ := client["caBundle"].(string)
		bundle, _ := base64.StdEncoding.DecodeString(encoded) // A damaged one trusts nobody.
		called, _ := serviceOf(client)
		return called.Name == service && !bytes.Equal(bundle, ca)
	})
}
