package vary

import (
	"reflect"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/dynamic"

	"github.com/racelab/racelab/fixtures"
	. "github.com/racelab/racelab/internal/labtest"
)

// generated returns the schema that a CRD has for a Go type: its shape, and none of
// the rules for its values.
func generated(t reflect.Type) map[string]any {
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		return fromYAML(`{x-kubernetes-int-or-string: true, pattern: '^[0-9.]+([KMGTPE]i|[numkMGTPE])?$'}`)
	case t == reflect.TypeFor[intstr.IntOrString]():
		return fromYAML(`{x-kubernetes-int-or-string: true}`)
	case t == reflect.TypeFor[metav1.Time]():
		return fromYAML(`{type: string, format: date-time}`)
	case t.Kind() == reflect.Pointer:
		return generated(t.Elem())
	case t.Kind() == reflect.Slice:
		return map[string]any{"type": "array", "items": generated(t.Elem())}
	case t.Kind() == reflect.Map:
		return map[string]any{"type": "object", "additionalProperties": generated(t.Elem())}
	case t.Kind() != reflect.Struct:
		return map[string]any{"type": map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Int32: "integer", reflect.Int64: "integer"}[t.Kind()]}
	}
	properties, required := map[string]any{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		isPromoted := len(field.Index) > 1 && !strings.HasPrefix(t.Field(field.Index[0]).Tag.Get("json"), ",")
		if key == "" || key == "-" || isPromoted {
			continue
		}
		if properties[key] = generated(field.Type); options == "" {
			required = append(required, key)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}
}

// An operator copies such a field into a child. If the server refused the child, the
// operator would be blamed for the edit.
func TestTheServerAcceptsChildrenMadeFromEdits(t *testing.T) {
	site := NewSite(t, "", Etcd, APIServer)
	cluster := Must(site.Kubernetes(site.Ctx, fixtures.KubernetesOptions{}))(t)
	admin := cluster.Admin()
	admin.QPS = -1
	client := Must(dynamic.NewForConfig(admin))(t)

	const bare = `selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "web:1"}]}}`
	const full = `replicas: 2, selector: {matchLabels: {app: a}}, strategy: {type: Recreate}, template: {metadata: {labels: {app: a}}, spec: {
  nodeSelector: {kubernetes.io/os: linux}, tolerations: [{operator: Exists}], securityContext: {fsGroup: 1},
  volumes: [{name: data, emptyDir: {}}, {name: spare, secret: {secretName: s}}],
  containers: [{name: a, image: "web:1", args: [-v, "2"], ports: [{name: http, containerPort: 80}],
    env: [{name: A, value: b}, {name: C, valueFrom: {secretKeyRef: {name: s, key: k}}}],
    resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 1Gi}}, volumeMounts: [{name: data, mountPath: /data}],
    livenessProbe: {httpGet: {port: http}, periodSeconds: 5}, securityContext: {capabilities: {drop: [ALL]}}}, {name: b, image: proxy}]}}`
	for _, c := range []struct {
		apiVersion, kind string
		spec             reflect.Type
		sample           string
		least            int
	}{
		{"apps/v1", "Deployment", reflect.TypeFor[appsv1.DeploymentSpec](), bare, 60},
		{"apps/v1", "Deployment", reflect.TypeFor[appsv1.DeploymentSpec](), full, 100},
		{"apps/v1", "Deployment", nil, full, 40},
		{"apps/v1", "StatefulSet", reflect.TypeFor[appsv1.StatefulSetSpec](), bare + ", serviceName: a", 60},
		{"batch/v1", "Job", reflect.TypeFor[batchv1.JobSpec](), `template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}`, 60},
		{"v1", "Service", reflect.TypeFor[corev1.ServiceSpec](), `ports: [{port: 80}]`, 4},
		{"v1", "PersistentVolumeClaim", reflect.TypeFor[corev1.PersistentVolumeClaimSpec](), `accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}`, 2},
	} {
		g, app := NewWithT(t), appOf(fromYAML("{child: {"+c.sample+"}}"))
		var crd *unstructured.Unstructured
		if c.spec != nil {
			crd = crdOf(map[string]any{"type": "object", "required": []string{"child"}, "properties": map[string]any{"child": generated(c.spec)}})
		}
		edits, coverage := validEdits(app, crd, 1, 0)
		g.Expect(coverage.Covered).To(BeNumerically(">=", c.least), c.kind)
		for _, edit := range edits {
			spec := applied(g, app, edit).(map[string]any)["child"]
			if spec == nil { // Without a schema, nothing says that it is required.
				continue
			}
			child := &unstructured.Unstructured{Object: map[string]any{"apiVersion": c.apiVersion, "kind": c.kind, "spec": spec}}
			child.SetName("child")
			plural, _ := meta.UnsafeGuessKindToResource(child.GroupVersionKind())
			options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
			if _, err := client.Resource(plural).Namespace(cluster.Namespace).Create(site.Ctx, child, options); err != nil {
				t.Errorf("%s: %v", edit.Text, err)
			}
		}
		t.Log(c.kind, len(edits), coverage)
	}
}
