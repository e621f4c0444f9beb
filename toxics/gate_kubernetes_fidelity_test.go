package toxics_test

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/net/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/fixtures"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

// kubeRequest is a request below a namespace's path. "$RV" in its body stands for
// the version that was last seen of any object.
type kubeRequest struct{ Method, Path, ContentType, Accept, Body string }

func kubeRequests() *rapid.Generator[kubeRequest] {
	return rapid.Custom(func(t *rapid.T) kubeRequest {
		pick := func(label string, from ...string) string { return rapid.SampledFrom(from).Draw(t, label) }
		name := pick("name", "a", "b", "No!")
		data := pick("data", `{}`, `{"k":"<é>\n"}`, `{"k":"2"}`, `{"k":3}`)
		extra := pick("metadata", ``, `,"resourceVersion":"$RV"`, `,"finalizers":["example.com/keep"]`, `,"finalizers":null`, `,"labels":{"l":"1"}`)
		object := `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"` + name + `"` + extra + `},"data":` + data + `}`
		all, one, query := "/configmaps", "/configmaps/"+name, "?fieldManager=test"+pick("query", "", "", "&dryRun=All", "&pretty=true")
		request := rapid.SampledFrom([]kubeRequest{
			{Method: "POST", Path: all + query, ContentType: "application/json", Body: object},
			{Method: "POST", Path: all + query, ContentType: "application/json", Body: "{"},
			{Method: "PUT", Path: one + query, ContentType: "application/json", Body: object},
			{Method: "PATCH", Path: one + query, ContentType: "application/merge-patch+json", Body: object},
			{Method: "PATCH", Path: one + query, ContentType: "application/apply-patch+yaml", Body: object},
			{Method: "PATCH", Path: one + query, ContentType: "application/json-patch+json", Body: `[{"op":"remove","path":"/data/k"}]`},
			{Method: "GET", Path: one + query}, {Method: "GET", Path: one + "?watch=true"}, {Method: "GET", Path: one + "/status"},
			{Method: "GET", Path: all + query}, {Method: "GET", Path: all + "?labelSelector=l"}, {Method: "GET", Path: all + "?limit=1"},
			{Method: "DELETE", Path: one + query}, {Method: "DELETE", Path: all + "?labelSelector=l"}, {Method: "GET", Path: "/nothings"},
		}).Draw(t, "request")
		request.Accept = pick("accept", "", "application/json", "application/yaml", "text/csv")
		return request
	})
}

var (
	objectVersion = regexp.MustCompile(`"resourceVersion": ?"(\d+)"`)
	// ownToNamespace matches what differs between two namespaces that get the same calls.
	ownToNamespace = regexp.MustCompile(`lab-\w{8}|(resourceVersion|uid|time|Timestamp|continue)[\\": ]+[\w:=-]+"?`)
)

// caller returns a function that makes a request in the lab's namespace, and renders the answer.
func (lab kubeLab) caller(t *testing.T, config *rest.Config) func(kubeRequest) string {
	client, version := Must(rest.HTTPClientFor(config))(t), "1"
	return func(r kubeRequest) string {
		address := config.Host + "/api/v1/namespaces/" + lab.cluster.Namespace + r.Path
		request := Must(http.NewRequestWithContext(lab.Ctx, r.Method, address, strings.NewReader(strings.ReplaceAll(r.Body, "$RV", version))))(t)
		request.Header.Set("Content-Type", r.ContentType)
		request.Header.Set("Accept", r.Accept)
		response := Must(client.Do(request))(t)
		defer response.Body.Close()
		body := string(Must(io.ReadAll(response.Body))(t))
		if found := objectVersion.FindStringSubmatch(body); found != nil && r.Method != http.MethodDelete && !strings.Contains(body, "ConfigMapList") {
			version = found[1]
		}
		return fmt.Sprintln(response.StatusCode, response.Header["Content-Type"], response.Header["Warning"], ownToNamespace.ReplaceAllString(body, ""))
	}
}

func TestKubernetesAnswersToAMixOfCallsAreTheSameThroughTheGate(t *testing.T) {
	t.Parallel()
	lab, twin := newKubeLab(t, "", ""), newKubeLab(t, "", "")
	gated, direct := lab.caller(t, lab.config), twin.caller(t, twin.cluster.Admin())
	statuses := map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		for _, request := range rapid.SliceOfN(kubeRequests(), 2, 6).Draw(t, "requests") {
			answer := gated(request)
			NewWithT(t).Expect(answer).To(Equal(direct(request)))
			statuses[answer[:3]] = true
		}
	})
	NewWithT(t).Expect(statuses).To(And(HaveKey("200"), HaveKey("201"), HaveKey("400"), HaveKey("404"), HaveKey("409"), HaveKey("422")))
}

func watchOverWebSocket(t *testing.T, config *rest.Config, path string) *websocket.Conn {
	dial := Must(websocket.NewConfig("wss"+strings.TrimPrefix(config.Host, "https")+path, config.Host))(t)
	dial.TlsConfig = Must(rest.TLSConfigFor(config))(t)
	dial.Protocol = []string{"base64url.bearer.authorization.k8s.io." + base64.RawURLEncoding.EncodeToString([]byte(config.BearerToken)), "events"}
	dial.Header.Set("Accept", config.ContentType)
	conn := Must(websocket.DialConfig(dial))(t)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// nextMessage returns a WebSocket message, after the digit of its type.
func nextMessage(conn *websocket.Conn) (message string, err error) {
	err = websocket.Codec{Unmarshal: func(data []byte, payloadType byte, _ any) error {
		message = fmt.Sprint(payloadType, string(data))
		return nil
	}}.Receive(conn, nil)
	return message, err
}

func TestWebSocketWatchIsRecordedAndFaulted(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		admin, path := lab.cluster.Admin(), "/api/v1/namespaces/"+lab.cluster.Namespace+"/configmaps?watch=1"
		admin.ContentType = lab.config.ContentType
		gated, direct := watchOverWebSocket(t, lab.config, path), watchOverWebSocket(t, admin, path)
		lab.create(t, "a", "<1>")
		g.Expect(nextMessage(gated)).To(Equal(Must(nextMessage(direct))(t)))
		g.Expect(shown(t, lab.Site)).To(ConsistOf(HaveSuffix("/a")))

		hold := lab.Gate.HoldEvents(toxics.Match{Kind: "ConfigMap"})
		lab.set(t, "a", "2")
		Must(hold.Await(lab.Ctx, 1))(t)
		hold.Coalesce()
		g.Expect(nextMessage(gated)).To(ContainSubstring("too old resource version"))
		g.Expect(nextMessage(gated)).Error().To(MatchError(io.EOF))
	})
}

func TestWatchPathIsRecordedAndHeld(t *testing.T) {
	t.Parallel()
	g, lab := NewWithT(t), newKubeLab(t, "", "")
	newKubeLab(t, "", "").create(t, "theirs", "")
	lab.create(t, "a", "")
	for _, path := range []string{"/api/v1/watch/configmaps", "/api/v1/watch/namespaces/" + lab.cluster.Namespace + "/configmaps/a"} {
		hold := lab.Gate.HoldEvents(toxics.Match{Kind: "ConfigMap"})
		response := Must(Must(rest.HTTPClientFor(lab.config))(t).Get(lab.config.Host + path))(t)
		g.Expect(hold.Await(lab.Ctx, 1)).To(ConsistOf(HaveField("Key", "configmaps/"+lab.cluster.Namespace+"/a")))
		hold.Release()
		var event metav1.WatchEvent
		Check(t, json.NewDecoder(response.Body).Decode(&event))
		g.Expect(event.Type).To(Equal("ADDED"))
		Check(t, response.Body.Close())
	}
}

func TestGateServesALeafUnderACA(t *testing.T) {
	t.Parallel()
	lab := newKubeLab(t, "", "")
	conn := Must(tls.Dial("tcp", strings.TrimPrefix(lab.config.Host, "https://"), Must(rest.TLSConfigFor(lab.config))(t)))(t)
	defer conn.Close()
	NewWithT(t).Expect(conn.ConnectionState().VerifiedChains).To(ConsistOf(HaveExactElements(HaveField("IsCA", false), HaveField("IsCA", true))))
}

const oddPlural = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gateways.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gateway, plural: gateways}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

func TestMatchFindsAKindThroughDiscovery(t *testing.T) {
	t.Parallel()
	g, lab := NewWithT(t), newKubeLab(t, "", "")
	Check(t, lab.cluster.Apply(lab.Ctx, []byte(oddPlural)))
	gateways := Must(dynamic.NewForConfig(lab.config))(t).Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "gateways"})
	for kind, fits := range map[string]bool{"Gateway": true, "gateways": true, "gateways.example.com": true, "ConfigMap": false} {
		trap := lab.Gate.Fail(toxics.Match{Kind: kind}, toxics.ServerError)
		g.Expect(errorOf(gateways.List(lab.Ctx, metav1.ListOptions{})) != nil).To(Equal(fits), kind)
		trap.Release()
	}
}

func TestDeadAPIServerKeepsNoConnectionBehindTheGate(t *testing.T) {
	t.Parallel()
	site := NewSite(t, "", Etcd, APIServer)
	cluster := Must(site.Kubernetes(site.Ctx, fixtures.KubernetesOptions{Dedicated: true}))(t)
	config := Must(cluster.Config(site.Ctx, "writer"))(t)
	Must(toxics.Kill(site.Ctx, site.Recorder, cluster.APIServer()))(t)
	NewWithT(t).Expect(errorOf(Must(rest.HTTPClientFor(config))(t).Get(config.Host + "/api/v1/namespaces"))).
		To(MatchError(Not(ContainSubstring("stream error"))))
}
