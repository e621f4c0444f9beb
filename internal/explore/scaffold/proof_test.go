package scaffold

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/netns"
)

// script has each sample end as its name says.
type script struct {
	mu    sync.Mutex
	tried []string
	// due is closed by the samples "late" and "lacking". asked is closed once the sieve has looked for a cause.
	due, asked chan struct{}
	ask        sync.Once
	names      []string
}

func nameOf(w *workload) string { return w.main.subjects[0].GetName() }

func (s *script) try(ctx context.Context, w *workload, why ledger.Purpose) outcome {
	s.mu.Lock()
	s.tried = append(s.tried, nameOf(w))
	s.mu.Unlock()
	results := map[string]result{"refused": stepFailed, "stuck": stuck, "ignored": ignored, "dead": neverStarted, "lacking": timedOut, "unfinished": timedOut}
	if why != ledger.Patient {
		results["slow"], results["sample"] = ignored, stepFailed
	}
	if !w.isPlain {
		results["fixed"] = editRefused
	}
	switch nameOf(w) {
	case "late":
		close(s.due)
		<-s.asked
		if ctx.Err() != nil {
			results["late"] = timedOut
		}
	case "stuck-late":
		close(s.due)
		<-s.asked
		results["stuck-late"] = stuck
	case "refused", "ignored":
		if slices.Contains(s.names, "stuck-late") {
			<-s.asked
		}
	case "lacking":
		close(s.due)
		<-ctx.Done()
	}
	return outcome{workload: w, result: results[nameOf(w)], wasAlone: nameOf(w) == "alone"}
}

func (s *script) showsCause(w *workload) bool {
	s.ask.Do(func() { close(s.asked) })
	return nameOf(w) == "lacking"
}

// sifted returns the names of the samples that work, of the failure, and of all that were tried.
func sifted(t *testing.T, names ...string) (works []string, failure string, tried []string) {
	files := map[string]string{"crds/all.yaml": queueCRDs}
	for i, name := range names {
		files[fmt.Sprint("samples/", i, ".yaml")] = pool(name, "note: "+strings.Repeat("x", 20*(i+1)))
	}
	runs := &script{due: make(chan struct{}), asked: make(chan struct{}), names: names}
	s := sieve{trier: runs, candidates: labtest.Must(Write(t.Context(), projectOf(t, files), nil))(t).candidates, due: runs.due, say: func(string) {}}
	s.sift(t.Context())
	for _, w := range s.works {
		works = append(works, nameOf(w))
	}
	if works == nil {
		failure = nameOf(s.failure.workload)
	}
	return works, failure, runs.tried
}

func TestWhenTheTimeIsUpOnlyARunWithACauseIsEnded(t *testing.T) {
	g := NewWithT(t)
	works, _, _ := sifted(t, "late")
	g.Expect(works).To(Equal([]string{"late"}))

	works, _, _ = sifted(t, "stuck-late", "refused", "ignored", "a")
	g.Expect(works).To(Equal([]string{"a"}), "a poor sample is no answer")

	_, failure, _ := sifted(t, "ignored", "unfinished")
	g.Expect(failure).To(Equal("unfinished"))

	_, failure, tried := sifted(t, "lacking")
	g.Expect(failure).To(Equal("lacking"))
	g.Expect(tried).To(HaveLen(1))
}

func TestASampleThatFailsMakesWayForTheNext(t *testing.T) {
	g := NewWithT(t)
	works, _, tried := sifted(t, "refused", "a", "ignored", "fixed", "b", "c")
	g.Expect(works).To(Equal([]string{"a", "fixed", "b"}))
	g.Expect(tried).NotTo(ContainElement("sample"))

	works, _, _ = sifted(t, "a", "b", "alone")
	g.Expect(works).To(Equal([]string{"a", "b"}))

	works, _, _ = sifted(t, "refused", "slow")
	g.Expect(works).To(Equal([]string{"slow"}))

	_, failure, tried := sifted(t, "refused", "ignored", "stuck")
	g.Expect(failure).To(Equal("stuck"))
	g.Expect(tried).NotTo(ContainElement("sample"))

	_, failure, tried = sifted(t, "refused")
	g.Expect(failure).To(Equal("refused"))
	g.Expect(tried).To(ContainElement("sample"))

	_, failure, tried = sifted(t, "dead")
	g.Expect(failure).To(Equal("dead"))
	g.Expect(tried).To(HaveLen(1))
}

const copierInstallation = `
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: pools.example.com},
 spec: {group: example.com, scope: Namespaced, names: {kind: Pool, plural: pools}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {
  type: object, properties: {spec: {type: object, properties: {size: {type: integer, minimum: 2}, note: {type: string}}}}}}}]}}
`

// proved returns the config of a project around testdata/copier, what the proof said, and its error.
func proved(t *testing.T, container string, samples ...string) (text, said string, err error) {
	labtest.NeedServers(t)
	labtest.Need(t, "network namespaces", netns.Available())
	t.Parallel()
	files := map[string]string{
		"go.mod": "module example.com/copier\ngo 1.26", "main.go": string(labtest.Must(os.ReadFile("testdata/copier/main.go"))(t)),
		"install.yaml": copierInstallation + deploymentOf("copier", container),
	}
	for i, sample := range samples {
		files[fmt.Sprint("samples/", i, ".yaml")] = sample
	}
	path := projectOf(t, files)
	progress := &lockedText{}
	err = labtest.Must(Write(t.Context(), path, nil))(t).Prove(t.Context(), labtest.Patience, progress)
	return string(labtest.Must(os.ReadFile(path))(t)), progress.text.String(), err
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

const withZone = "env: [{name: COPIER_ZONE, value: a}]"

func TestTheProofKeepsOnlyWhatTheOperatorActsOn(t *testing.T) {
	g := NewWithT(t)
	text, said, err := proved(t, withZone, pool("small", "size: 1"), pool("idle", "note: ignore"), pool("good", "size: 2"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(text).To(And(ContainSubstring("samples/2.yaml"), Not(MatchRegexp(`samples/[01]|patch`))))
	g.Expect(said).To(And(MatchRegexp(`left out the Pool small .*spec.size`), MatchRegexp(`left out the Pool idle .*wrote nothing`)))
}

func TestTheProofNamesAnOutsideHost(t *testing.T) {
	g := NewWithT(t)
	text, _, err := proved(t, withZone, pool("remote", "note: call"))
	g.Expect(err).To(MatchError(And(ContainSubstring("The cause: it calls cloud.invalid, "), ContainSubstring("services: ["))))
	g.Expect(text).To(ContainSubstring("samples/0.yaml"))
}

func TestTheProofNamesTheLineThatAStartLacks(t *testing.T) {
	g := NewWithT(t)
	text, _, err := proved(t, "image: copier", pool("good", "size: 2"))
	g.Expect(err).To(MatchError(And(ContainSubstring("would not start"), ContainSubstring("env: {COPIER_ZONE: VALUE}"))))
	g.Expect(text).To(ContainSubstring("deployment: copier"))
}
