package kubewire_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

func TestRequestsAreDescribed(t *testing.T) {
	g := NewWithT(t)
	for request, want := range map[string]string{
		"GET /api/v1/pods?watch=1":                                    "watch pods/ false",
		"GET /api/v1/pods?watch=yes":                                  "watch pods/ false",
		"GET /api/v1/watch/namespaces/n/pods/a":                       "watch pods/n/a false",
		"GET /api/v1/namespaces/n/pods/a?watch=1":                     "get pods/n/a false",
		"GET /api/v1/namespaces/n/pods":                               "list pods/n/ false",
		"GET /api/v1/namespaces/n":                                    "get namespaces//n false",
		"PUT /api/v1/namespaces/n/finalize":                           "update namespaces//n true",
		"PATCH /apis/apps/v1/namespaces/n/statefulsets/a/scale":       "patch statefulsets.apps/n/a true",
		"POST /api/v1/namespaces/n/pods":                              "create pods/n/named true",
		"POST /api/v1/namespaces/n/pods?dryRun=All":                   "create pods/n/named false",
		"POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews": "create selfsubjectaccessreviews.authorization.k8s.io//named false",
		"POST /apis/shop.example.com/v1/namespaces/n/reviews":         "create reviews.shop.example.com/n/named true",
		"DELETE /api/v1/namespaces/n/pods":                            "deletecollection pods/n/ true",
	} {
		method, address, _ := strings.Cut(request, " ")
		parsed, err := url.Parse(address)
		g.Expect(err).NotTo(HaveOccurred())
		target, _ := kubewire.ParsePath(parsed.Path)
		call := kubewire.Call(target, method, parsed.Query(), []byte(`{"metadata":{"name":"named"}}`))
		g.Expect(fmt.Sprint(call.Verb, " ", call.Key, " ", call.Commits)).To(Equal(want), request)
	}
	for _, path := range []string{"/", "/version", "/api/v1", "/apis/apps/v1", "/openapi/v3/apis/apps/v1"} {
		_, isResource := kubewire.ParsePath(path)
		g.Expect(isResource).To(BeFalse(), path)
	}
}

func TestOnlyARejectedWriteCertainlyFailed(t *testing.T) {
	g := NewWithT(t)
	write := history.Call{Commits: true}
	g.Expect(kubewire.Result(write, http.StatusConflict, nil).Outcome).To(Equal(history.Failed))
	g.Expect(kubewire.Result(write, http.StatusGatewayTimeout, nil).Outcome).To(Equal(history.Unknown))
	g.Expect(kubewire.Result(history.Call{}, http.StatusGatewayTimeout, nil).Outcome).To(Equal(history.Failed))
}

func TestOversizedEventsAreRefused(t *testing.T) {
	for contentType, body := range map[string]string{runtime.ContentTypeProtobuf: "\x7f\xff\xff\xff", runtime.ContentTypeJSON: `"`} {
		_, err := kubewire.NewFrames(strings.NewReader(body+strings.Repeat("x", 17<<20)), contentType).Next("pods")
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("over the limit")))
	}
}

const pod = `{"kind":"Pod","metadata":{"name":"a","namespace":"n","resourceVersion":"5","managedFields":[{}]}}`

func TestPrettyEventsAreKeptWhole(t *testing.T) {
	g := NewWithT(t)
	var pretty bytes.Buffer
	g.Expect(json.Indent(&pretty, []byte(`{"type":"DELETED","object":`+pod+"}\n"), "", "  ")).To(Succeed())
	event, err := kubewire.NewFrames(strings.NewReader(pretty.String()+pretty.String()), runtime.ContentTypeJSON).Next("pods")
	g.Expect(string(event.Frame), err).To(Equal(pretty.String()))
	g.Expect(event.Records).To(ConsistOf(And(
		HaveField("Key", "pods/n/a"), HaveField("Revision", int64(5)), HaveField("Deleted", true), HaveField("Value", WithTransform(history.Value.String, Not(ContainSubstring("managed")))))))
}

func FuzzFrames(f *testing.F) {
	for _, contentType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		expired, _ := kubewire.NewFrames(nil, contentType).Expired()
		f.Add(append(expired, bytes.Replace(expired, []byte("ERROR"), []byte("ADDED"), 1)...), contentType)
	}
	f.Add([]byte(`{"type":"ADDED","object":`+pod+"}\n"), runtime.ContentTypeJSON)
	f.Fuzz(func(t *testing.T, body []byte, contentType string) {
		frames := kubewire.NewFrames(bytes.NewReader(body), contentType)
		for {
			event, err := frames.Next("pods")
			if err != nil {
				return
			}
			frame := bytes.TrimSuffix(event.Frame, []byte("\n"))
			_, rest, wasSent := bytes.Cut(body, frame)
			if _, err := json.Marshal(event.Records); err != nil || len(frame) == 0 || !wasSent {
				t.Fatalf("the frame %q is not what was sent, or cannot be recorded: %v", frame, err)
			}
			body = rest
		}
	})
}

func FuzzRequest(f *testing.F) {
	f.Add(http.MethodPut, "/api/v1/namespaces/n/pods/a/status", []byte(pod))
	f.Add(http.MethodPatch, "/apis/apps/v1/deployments/a", []byte("spec: {replicas: 1}"))
	f.Add(http.MethodGet, "/api/v1/pods", []byte(`{"items":[`+pod+`]}`))
	f.Add(http.MethodPost, "/api/v1/pods", []byte("k8s\x00\n\t\n\x02v1\x12\x03Pod\x12\x05\n\x03\n\x01a"))
	f.Fuzz(func(t *testing.T, method, path string, body []byte) {
		target, _ := kubewire.ParsePath(path)
		call := kubewire.Call(target, method, nil, body)
		if _, err := json.Marshal([]any{call, kubewire.Result(call, http.StatusOK, body)}); err != nil {
			t.Fatalf("a client's bytes would break the history: %v", err)
		}
	})
}

func TestOnlyAWriteThatNamesAVersionMayConflict(t *testing.T) {
	const object = "/api/v1/namespaces/n/pods/a"
	for _, c := range []struct {
		method, address, body string
		want                  bool
	}{
		{"PUT", object, pod, true},
		{"PUT", object + "/status", pod, true},
		{"PUT", object, `{"metadata":{"name":"a"}}`, false},
		{"PUT", object + "?dryRun=All", pod, false},
		{"POST", "/api/v1/namespaces/n/pods", pod, false},
		{"PATCH", object, "metadata: {resourceVersion: '5'}", true},
		{"PATCH", object, `[{"op":"add","path":"/a","value":1},{"op":"replace","path":"/metadata/resourceVersion","value":"5"}]`, true},
		{"PATCH", object, `[{"op":"add","path":"/a","value":"5"}]`, false},
		{"DELETE", object, `{"preconditions":{"resourceVersion":"5"}}`, true},
		{"DELETE", object + "?resourceVersion=5", "", true},
		{"DELETE", object, `{"preconditions":{"uid":"5"}}`, false},
		{"GET", object + "?resourceVersion=5", "", false},
	} {
		address, _ := url.Parse(c.address)
		target, _ := kubewire.ParsePath(address.Path)
		NewWithT(t).Expect(kubewire.Call(target, c.method, address.Query(), []byte(c.body)).MayConflict).To(Equal(c.want), "%v", c)
	}
}
