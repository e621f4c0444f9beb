package vary

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/racelab/racelab/internal/labtest"
)

func TestMain(m *testing.M) { labtest.Main(m) }

func fromYAML(text string) map[string]any {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return parse(data).(map[string]any)
}

// crdOf serves v1 with the given schema for its spec, after a version that differs.
func crdOf(specSchema any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: fromYAML(fmt.Sprintf(`spec: {group: example.com, names: {kind: App}, versions: [
  {name: v0, schema: {openAPIV3Schema: {type: object, properties: {old: {type: string}}}}},
  {name: v1, schema: {openAPIV3Schema: {type: object, properties: {spec: %s, metadata: {type: object}, kind: {type: string},
    status: {type: object, properties: {ready: {type: boolean}}}}}}}]}`, marshal(specSchema)))}
}

func appOf(spec any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "App", "metadata": map[string]any{"name": "demo"}, "spec": spec, "status": map[string]any{"ready": true},
	}}
}

// validEdits lets the schema's own validator stand in for the API server.
func validEdits(object, crd *unstructured.Unstructured, seed int64, limit int) ([]Edit, Coverage) {
	declared := schemaOf(object.Object, crd).Schema
	return Edits(object, crd, seed, limit, func(edit Edit) bool {
		edited, err := jsonpatch.MergePatch(marshal(object.Object), edit.Patch)
		return err == nil && validate.AgainstSchema(declared, parse(edited), strfmt.Default) == nil
	})
}

func textsOf(edits []Edit) []string {
	texts := []string{}
	for _, edit := range edits {
		texts = append(texts, edit.Text)
	}
	return texts
}

func TestEachFieldIsEditedOnceBeforeAnyTwice(t *testing.T) {
	g := NewWithT(t)
	crd := crdOf(fromYAML(`{type: object, default: {}, properties: {image: {type: string, minLength: 1, default: "web:1"},
		nodeSelector: {type: object, additionalProperties: {type: string}}, backends: {type: array, items: {type: string}}, secret: {type: string}}}`))
	app := appOf(fromYAML(`{image: "web:1", nodeSelector: {disk: ssd}}`))
	edits, coverage := validEdits(app, crd, 1, 0)
	g.Expect(coverage).To(Equal(Coverage{6, 6}))
	g.Expect(textsOf(edits[:4])).To(ConsistOf(`set spec.image to "web:2"`, "remove spec.nodeSelector", "remove spec.nodeSelector.disk", `add spec.nodeSelector.example as "example"`))
	g.Expect(textsOf(edits[4:6])).To(ConsistOf(`add spec.backends as ["example"]`, `add spec.secret as "example"`))
	g.Expect(edits).To(ContainElement(Edit{"spec.nodeSelector.disk", "remove spec.nodeSelector.disk",
		json.RawMessage(`{"spec":{"nodeSelector":{"disk":null}}}`), json.RawMessage(`{"spec":{"nodeSelector":{"disk":"ssd"}}}`), false}))

	few, coverage := validEdits(app, crd, 1, 3)
	g.Expect(few).To(Equal(edits[:3]))
	g.Expect(coverage).To(Equal(Coverage{3, 6}))
	other, _ := validEdits(app, crd, 2, 0)
	g.Expect(other).NotTo(Equal(edits))
}

func TestTheEditsOfAField(t *testing.T) {
	// Each edit is given without "spec.", and without "set x to" or "add x as" for the sole property.
	for _, c := range []struct{ properties, sample, want string }{
		{`a: {type: boolean}`, `a: true`, `false; remove a`},
		{`a: {type: boolean, default: true}`, ``, `false`},
		{`a: {type: string, enum: [A, B, C], default: A}`, `a: A`, `"B"; "C"`},
		{`size: {type: integer, minimum: 1, maximum: 5}`, `size: 3`, `1; 2; 4; 5; remove size`},
		{`replicas: {type: integer, maximum: 10000}`, ``, `0; 1; 3`},
		{`a: {type: integer, minimum: 4, exclusiveMinimum: true, multipleOf: 4}`, ``, `8; 12`},
		{`a: {type: number, minimum: 0, maximum: 1}`, ``, `0; 0.5; 1`},
		{`a: {type: string, pattern: '^[A-Z]{2}-\d+$'}`, ``, `"AA-1"; "BB-2"`},
		{`a: {type: string, minLength: 9}`, ``, `"aaaaaaaaa"; "baaaaaaaa"`},
		{`a: {type: string, format: date}`, ``, `"2100-01-01"; "2100-01-02"`},
		{`maxUnavailable: {x-kubernetes-int-or-string: true}`, ``, `1; "50%"`},
		{`imagePullPolicy: {type: string}`, `imagePullPolicy: Always`, `"IfNotPresent"; "Never"; remove imagePullPolicy`},
		{`a: {type: string}`, `a: "*/5 * * * *"`, `"0 3 1 1 *"; "0 4 1 1 *"; remove a`},
		{`a: {type: string}`, `a: 30s`, `"60s"; "29s"; remove a`},
		{`a: {type: string}`, `a: "https://me:pw@example.com/a"`, `"https://other.invalid/a"; remove a`},
		{`a: {type: string}`, `a: "db.example.com:5432"`, `"other.invalid:5432"; remove a`},
		{`a: {type: string}`, `a: "${POSTGRES_URL}"`, `remove a`},
		{`serverURL: {type: string}`, ``, `"https://example.invalid"; "https://other.invalid"`},
		{`host: {type: string, pattern: '^[a-z]+\.com$'}, clusterIP: {type: string}, targetNamespace: {type: string}`, ``, ``},
		{`host: {type: string}, port: {type: integer}`, `host: 127.0.0.1, port: 5432`, `remove host`},
		{`a: {type: array, minItems: 1, maxItems: 2, x-kubernetes-list-type: set, items: {type: string, enum: [A, B]}}`, `a: [A, B]`,
			`remove a; remove a[0]; remove a[1]; ["B","A"]`},
		{`a: {type: array, items: {type: string, enum: [A, B]}, x-kubernetes-list-type: set}`, `a: [A]`, `remove a; []; set a[0] to "B"; add a[1] as "B"`},
		{`ttlSeconds: {type: integer, minimum: 1}`, ``, `3600`},
		{`ttlSeconds: {type: integer, minimum: 1}`, `ttlSeconds: 600`, `599; 601; 603; 3600; remove ttlSeconds`},
		{`a: {type: object, required: [b], properties: {b: {type: string, enum: [B]}, c: {type: boolean, default: true}}}`, ``, `{"b":"B"}; add a.c as false`},
	} {
		properties := fromYAML("{" + c.properties + "}")
		edits, _ := validEdits(appOf(fromYAML("{"+c.sample+"}")), crdOf(map[string]any{"type": "object", "properties": properties}), 1, 0)
		name := sortedKeys(properties)[0]
		short := strings.NewReplacer("set spec."+name+" to ", "", "add spec."+name+" as ", "", "spec.", "")
		got := strings.Split(short.Replace(strings.Join(textsOf(edits), "; ")), "; ")
		NewWithT(t).Expect(got).To(ConsistOf(strings.Split(c.want, "; ")), c.properties)
	}
}

func TestWithoutASchemaTheSampleIsVaried(t *testing.T) {
	g := NewWithT(t)
	configMap := fromYAML(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {a: b}}, immutable: false, data: {count: "2", app.conf: "a\n"}}`)
	edits, coverage := validEdits(&unstructured.Unstructured{Object: configMap}, nil, 1, 0)
	g.Expect(coverage).To(Equal(Coverage{4, 4}))
	g.Expect(edits).To(HaveEach(HaveField("Path", HavePrefix("data"))))
	g.Expect(textsOf(edits)).To(ContainElements(`set data.count to "3"`, `remove data["app.conf"]`, `add data.example as "example"`))

	secret := fromYAML(`{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {password: c2VjcmV0}}`)
	edits, _ = validEdits(&unstructured.Unstructured{Object: secret}, nil, 1, 0)
	g.Expect(textsOf(edits)).To(And(ContainElement("change data.password"), HaveEach(MatchRegexp(`^\w+ [\w.]+$`))))

	edits, _ = validEdits(appOf(fromYAML(`{paused: false, groups: [{name: a, size: 1}], tolerations: [{operator: Exists}]}`)), nil, 1, 0)
	g.Expect(textsOf(edits)).To(ContainElements("set spec.paused to true", `add spec.groups[1] as {"name":"a-2","size":1}`, "set spec.groups[0].size to 0"))
	g.Expect(edits).To(HaveEach(HaveField("Path", And(HavePrefix("spec."), Not(ContainSubstring("operator"))))))
}

func TestASampleHasWhatIsRequired(t *testing.T) {
	g := NewWithT(t)
	object := Sample(crdOf(fromYAML(`{type: object, required: [image, groups], properties: {image: {type: string}, extra: {type: string},
		groups: {type: array, items: {type: object, required: [size], properties: {size: {type: integer, minimum: 2}}}}}}`)), "v1", "demo")
	g.Expect(object.Object).To(Equal(fromYAML(`{apiVersion: example.com/v1, kind: App, metadata: {name: demo},
		spec: {image: "registry.invalid/example:1", groups: [{size: 2}]}}`)))
}

func TestAFewEditsOfThousandsOfFieldsReachEachDepth(t *testing.T) {
	level := map[string]any{"type": "boolean"}
	for range 4 {
		properties := map[string]any{}
		for _, key := range strings.Fields("a b c d e f g h") {
			properties[key] = level
		}
		level = map[string]any{"type": "object", "properties": properties}
	}
	edits, coverage := validEdits(appOf(map[string]any{}), crdOf(level), 1, 20)
	g := NewWithT(t)
	g.Expect(coverage).To(Equal(Coverage{20, 8 + 64 + 512 + 4096}))
	for depth := range 4 {
		g.Expect(edits).To(ContainElement(HaveField("Path", HaveLen(len("spec.a")+2*depth))))
	}
}

func TestARefusedEditMakesWayForTheNext(t *testing.T) {
	g := NewWithT(t)
	app, crd := appOf(fromYAML(`{size: 3, name: a}`)), crdOf(fromYAML(`{type: object, properties: {size: {type: integer}, name: {type: string}}}`))
	all, _ := Edits(app, crd, 1, 1, func(Edit) bool { return true })
	g.Expect(textsOf(all)).To(Equal([]string{"set spec.size to 0"}), "a count goes first, and to zero")

	left, coverage := Edits(app, crd, 1, 2, func(edit Edit) bool { return edit.Path == "spec.size" && edit.Text != all[0].Text })
	g.Expect(textsOf(left)).To(Equal([]string{"remove spec.size", "set spec.size to 2"}))
	g.Expect(coverage).To(Equal(Coverage{1, 2}))
}

func TestEditsThatAimAtTimersAndImages(t *testing.T) {
	g := NewWithT(t)
	app := appOf(fromYAML(`{ttlSeconds: 600, syncPeriod: 1h, backup: {schedule: "0 0 0 * * *"}, image: "web:1", size: 3, timeout: never}`))
	g.Expect(textsOf(Timers(app, nil, 2*time.Second))).To(ConsistOf(
		"set spec.ttlSeconds to 2", `set spec.syncPeriod to "2s"`, `set spec.backup.schedule to "*/2 * * * * *"`))
	g.Expect(textsOf(Images(app, nil, "a.invalid/"))).To(ConsistOf(`set spec.image to "a.invalid/web:1"`))
}
