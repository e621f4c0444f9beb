package http

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/toxics"
)

// The test binary is also the service.
func TestMain(m *testing.M) {
	switch os.Getenv("SERVICE") {
	case "":
		labtest.Main(m)
	case "deaf":
		time.Sleep(time.Hour)
	case "dying":
		log.Fatal("no such region")
	default:
		log.Fatal(serve(os.Args[1]))
	}
}

func serve(port string) error {
	var mu sync.Mutex
	volumes, reads := []map[string]string{}, 0
	create := func(r *http.Request) map[string]string {
		mu.Lock()
		defer mu.Unlock()
		volumes = append(volumes, map[string]string{"id": fmt.Sprint("vol-", len(volumes)+1), "by": r.Header.Get("X-Auth-Token"), "link": r.Host})
		return volumes[len(volumes)-1]
	}
	http.HandleFunc("POST /volumes", func(w http.ResponseWriter, r *http.Request) { _ = json.NewEncoder(w).Encode(create(r)) })
	http.HandleFunc("POST /later", func(w http.ResponseWriter, r *http.Request) {
		time.AfterFunc(50*time.Millisecond, func() { create(r) })
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprint(w, `{"id":"job-1"}`)
	})
	http.HandleFunc("POST /search", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("GET /events", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	http.HandleFunc("GET /state", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(w).Encode(map[string]any{"volumes": volumes})
	})
	http.HandleFunc("GET /restless", func(w http.ResponseWriter, _ *http.Request) {
		reads++
		fmt.Fprintf(w, `{"reads":%d}`, reads)
	})
	return (&http.Server{Addr: "127.0.0.1:" + port, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

func open(t *testing.T, design, keys string) (labtest.Site, store.Session, error) {
	c := labtest.Must(config.Parse(t.Context(), filepath.Join(t.TempDir(), "racelab.yaml"), fmt.Appendf(nil, `operator: {command: [unused]}
workloads: [{name: one, steps: [{exec: [unused]}]}]
services: [{name: cloud, command: [%q, "${PORT_1}"], env: {SERVICE: %s}, port: "${PORT_1}", %s}]`, labtest.Must(os.Executable())(t), design, keys), &manifests.Helm{}))(t)
	site := labtest.NewSite(t, "process")
	session, err := (&Store{Config: c, Service: c.Services[0]}).Open(site.Ctx, site.Site, store.Needs{})
	t.Cleanup(func() { labtest.Check(t, session.Close(t.Context())) })
	return site, session, err
}

func TestCallsMeetTheirFaultsAndLeaveNoCredential(t *testing.T) {
	g := NewWithT(t)
	site, session, err := open(t, "sound", "state: /state, startTimeout: 1m")
	g.Expect(err).NotTo(HaveOccurred())
	url := labtest.Must(session.Connect(site.Ctx, store.Client{Name: "operator", OnHost: true}))(t).Variables["CLOUD_URL"]
	call := func(method, path string) (status int, start string) {
		request := labtest.Must(http.NewRequestWithContext(site.Ctx, method, url+path, nil))(t)
		request.Header.Set("X-Auth-Token", "hunter2-a")
		request.SetBasicAuth("admin", "hunter2-b")
		response, err := http.DefaultClient.Do(request)
		g.Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		body := response.Body.(io.Reader)
		if path == "/events" {
			body = io.LimitReader(body, 5)
		}
		return response.StatusCode, string(labtest.Must(io.ReadAll(body))(t))
	}
	post := func(path string) int {
		status, _ := call(http.MethodPost, path)
		return status
	}
	volumes := func() []history.Record { return site.History(t).Contents("cloud", "volumes/") }

	_, body := call(http.MethodPost, "/volumes?sig=hunter2-c")
	g.Expect(body).To(And(ContainSubstring("hunter2-a"), ContainSubstring(strings.TrimPrefix(url, "http://"))), "headers and Host pass unchanged")
	g.Expect(volumes()).To(ConsistOf(HaveField("Key", "volumes/#vol-1")))

	site.Gate.Fail(toxics.Match{Store: "cloud"}, toxics.ServerError)
	site.Gate.Fail(toxics.Match{Store: "cloud", Nth: 2}, toxics.Throttled)
	g.Expect([]int{post("/volumes"), post("/volumes")}).To(Equal([]int{500, 429}))
	g.Expect(volumes()).To(HaveLen(1))
	site.Gate.LoseReply(toxics.Match{Store: "cloud"})
	g.Expect(post("/volumes")).To(Equal(504))
	g.Expect(volumes()).To(HaveLen(2))

	g.Expect([]int{post("/search"), post("/missing"), post("/later")}).To(Equal([]int{200, 404, 202}))
	g.Eventually(site.Ctx, volumes).Should(HaveLen(3))
	g.Expect(site.History(t).Contents("cloud", "later/")).To(ConsistOf(history.Record{Key: "later/#job-1"}))
	var results []string
	for _, op := range site.Calls(t, "post") {
		results = append(results, fmt.Sprintf("%s changed=%t lost=%t", op.Result.Outcome, op.Result.Committed && !op.Result.Unchanged, op.Result.Lost))
	}
	const changed, idle, failed = "ok changed=true lost=false", "ok changed=false lost=false", "failed changed=false lost=false"
	g.Expect(results).To(Equal([]string{changed, failed, failed, "ok changed=true lost=true", idle, failed, changed}))

	_, body = call(http.MethodGet, "/events")
	g.Expect(body).To(Equal("first"), "a stream is passed on before it ends")
	g.Expect(string(history.ValueOf(site.History(t).Events))).NotTo(ContainSubstring("hunter2"))
}

func TestAServiceThatCannotServeIsReportedWithItsLine(t *testing.T) {
	for _, c := range []struct{ design, keys, want string }{
		{"deaf", "startTimeout: 100ms", "does not listen on port ${PORT_1} of 127.0.0.1 within 100ms"},
		{"dying", "startTimeout: 1m", "exited with status 1 before it listened on ${PORT_1}"},
		{"sound", "startTimeout: 1m, state: /stat", "does not show its state: GET /stat gives 404 Not Found"},
		{"sound", "startTimeout: 1m, state: /restless", "changes value of cloud reads although nobody calls it"},
	} {
		_, _, err := open(t, c.design, c.keys)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("racelab.yaml:3: the service cloud " + c.want)))
	}
}
