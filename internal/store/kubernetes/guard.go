package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// guard keeps the writes of one run, or of the manifests' installation, to what they
// have made in an existing cluster, and notes what that is. It lies under the gate, in
// the transport, so racelab's own writers pass it as the programs do.
type guard struct {
	cluster *existing
	made    ledger
	refused refusals
	// confinedTo, once set, is the namespace of a run that goes on beside others.
	// strayed tells that it has tried to write elsewhere.
	confinedTo atomic.Pointer[string]
	strayed    atomic.Bool

	// outside lets one write at a time leave the run's namespaces, so that an
	// object is in the ledger before the next write asks whose it is.
	outside sync.Mutex
	// writing is held for reading by each write that is under way.
	writing sync.RWMutex
	closed  bool
}

// writeTimeout bounds a write that goes on without its client.
const writeTimeout = time.Minute

// config returns the cluster's credentials, behind the guard.
func (g *guard) config() *rest.Config {
	config := rest.CopyConfig(g.cluster.admin)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return guarded{g, next} })
	return config
}

// close waits for the writes that are under way, and lets no more through.
func (g *guard) close() {
	g.writing.Lock()
	defer g.writing.Unlock()
	g.closed = true
}

func (g *guard) err() error {
	if g.strayed.Load() {
		return ErrNotAlone
	}
	return g.refused.err()
}

func (g *guard) installs() bool { return g == g.cluster.installer }

// guarded is one client's transport.
type guarded struct {
	*guard
	next http.RoundTripper
}

// WrappedRoundTripper lets client-go close the idle connections.
func (g guarded) WrappedRoundTripper() http.RoundTripper { return g.next }

func (g guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	intent, target := kubewire.IntentOf(request, g.cluster.basePath)
	isInside := target.Namespace != "" && !g.installs() && g.made.hasNamespace(target.Namespace)
	if intent == kubewire.Reads || intent == kubewire.Connects && isInside {
		return g.next.RoundTrip(request)
	}
	w, err := readWrite(request, target)
	if err != nil {
		return nil, err
	}
	g.writing.RLock()
	defer g.writing.RUnlock()
	switch {
	case g.closed:
		return nil, errors.New("the run has ended")
	case intent == kubewire.Unclear:
		return g.refuse(w, refusal{request.Method + " " + request.URL.EscapedPath(), "racelab cannot tell what it would change"}), nil
	case intent == kubewire.Connects:
		return g.refuse(w, refusal{"connect to " + w.object(), notItsNamespace}), nil
	case isInside:
		return g.writeInside(w)
	case isEvent(w.Kind()) && request.Method != http.MethodDelete && w.Subresource == "" && !g.installs():
		// Clients put the Events of a cluster-scoped object into "default". Losing one does no harm.
		return w.rehearse(request.Context(), g.next)
	case g.strays(target):
		g.strayed.Store(true) // The client waits and retries, while its run is ended.
		response := w.answer(apierrors.NewTooManyRequests(ErrNotAlone.Error(), 1))
		response.Header.Set("Retry-After", "1")
		return response, nil
	}
	return g.writeOutside(w)
}

func isEvent(resource string) bool { return resource == "events" || resource == "events.events.k8s.io" }

func (g *guard) strays(target kubewire.Target) bool {
	home := g.confinedTo.Load()
	return home != nil && (target.Kind() != namespaceResource || target.Name != *home)
}

func (g *guard) refuse(w write, refused refusal) *http.Response {
	g.refused.add(refused)
	if !g.installs() { // That fails at once.
		g.cluster.refused.add(refused)
	}
	cause := errors.New("racelab refuses this write to an existing cluster: " + string(refused.why))
	return w.answer(apierrors.NewForbidden(schema.GroupResource{Group: w.Group, Resource: w.Resource}, w.name, cause))
}

func (g guarded) writeInside(w write) (*http.Response, error) {
	response, reply, err := w.send(w.request.Clone(w.request.Context()), g.next)
	isRejected := err == nil && response.StatusCode/100 == 4
	name := cmp.Or(w.name, kubewire.Decode(reply).Name)
	if !isRejected && name != "" && w.request.Method != http.MethodDelete && w.Subresource == "" {
		g.made.noteWritten(kubewire.Key(w.Kind(), w.Namespace, name))
	}
	return response, err
}

// writeOutside goes on if the client leaves, or it could make an object that nothing removes.
func (g guarded) writeOutside(w write) (*http.Response, error) {
	g.outside.Lock()
	defer g.outside.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.request.Context()), writeTimeout)
	defer cancel()
	creates, why, err := g.judge(ctx, w)
	if status, isAnswer := errors.AsType[*apierrors.StatusError](err); isAnswer && apierrors.IsNotFound(err) {
		return w.answer(status), nil
	}
	if err == nil && why == "" && w.request.Method != http.MethodDelete && contentMatters(w.Kind()) {
		// Only the server knows what a patch comes to.
		var rehearsed *http.Response
		if rehearsed, err = w.rehearse(ctx, g.next); err != nil || rehearsed.StatusCode/100 != 2 {
			return rehearsed, err
		}
		why, err = g.judgeResult(ctx, w, rehearsed.Body)
	}
	if err != nil {
		why = reason("racelab cannot tell what it would change: " + err.Error())
	}
	switch {
	case why != "":
		return g.refuse(w, refusal{w.String(), why}), nil
	case creates:
		return g.create(ctx, w)
	}
	response, _, err := w.send(w.request.Clone(ctx), g.next)
	return response, err
}

func (g guarded) judgeResult(ctx context.Context, w write, body io.Reader) (reason, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return "", err
	}
	result := &unstructured.Unstructured{}
	if err := result.UnmarshalJSON(data); err != nil {
		return "", err
	}
	return g.cluster.judgeContent(ctx, w.Kind(), result, g.owns)
}

// create sends a write that should make a new object, and enters that in the ledger.
func (g guarded) create(ctx context.Context, w write) (*http.Response, error) {
	request := w.request.Clone(ctx)
	request.Header.Set("Accept", runtime.ContentTypeJSON)
	response, reply, err := w.send(request, g.next)
	switch {
	case err == nil && response.StatusCode == http.StatusCreated:
		stored, _ := history.Decode[metav1.PartialObjectMetadata](reply)
		g.made.add(created{kubewire.Key(w.Kind(), w.Namespace, stored.Name), stored.UID})
	case w.name != "" && (err != nil || response.StatusCode >= http.StatusInternalServerError):
		// It may have been stored all the same, and there was none before.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
		defer cancel()
		if stored, err := g.cluster.collection(w.Target).Get(ctx, w.name, metav1.GetOptions{}); err == nil {
			g.made.add(created{kubewire.Key(w.Kind(), w.Namespace, w.name), stored.GetUID()})
		}
	}
	return response, err
}
