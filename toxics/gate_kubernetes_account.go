package toxics

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"regexp"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// accountToken matches the header with a JSON Web Token, as the API server issues them.
var accountToken = regexp.MustCompile(`^Bearer eyJ[\w-]+\.[\w-]+\.[\w-]+$`)

// asAccount returns the proxy for a request that keeps its own token, and gets none of the route's rights.
func (x *kubeProxy) asAccount() *kubeProxy {
	other := *x
	other.upstream, other.route.Own = x.bare, cmp.Or(x.route.Own, x.route.Upstream)
	return &other
}

// mayReadEverywhere asks the server whether the client is allowed a cluster-wide
// read. Narrowed to a namespace, that could succeed by a Role alone.
func (x *kubeProxy) mayReadEverywhere(request *http.Request, target kubewire.Target, verb string) (bool, error) {
	if x.route.Own == nil {
		return true, nil
	}
	wanted := &authorizationv1.ResourceAttributes{Verb: verb, Group: target.Group, Resource: target.Resource}
	if selector, err := fields.ParseSelector(request.URL.Query().Get("fieldSelector")); err == nil {
		wanted.Name, _ = selector.RequiresExactMatch("metadata.name")
	}
	body := history.ValueOf(authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: wanted}})
	ask := request.Clone(request.Context()) // which keeps any impersonation
	ask.Method, ask.Body, ask.ContentLength = http.MethodPost, io.NopCloser(bytes.NewReader(body)), int64(len(body))
	ask.URL.Path, ask.URL.RawQuery = x.base+"/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", ""
	ask.Header.Set("Accept", runtime.ContentTypeJSON)
	ask.Header.Set("Content-Type", runtime.ContentTypeJSON)
	response, err := x.upstream.RoundTrip(ask) //nolint:bodyclose // buffer closes it.
	if err != nil {
		return false, err
	}
	reply, err := buffer(&response.Body)
	review, _ := history.Decode[authorizationv1.SelfSubjectAccessReview](reply)
	// If the server will not say, the read stays narrowed: other namespaces must not show.
	return review.Status.Allowed || response.StatusCode != http.StatusCreated, err
}

// stream passes a raw stream on. Its call ends once the stream has been opened.
func (x *kubeProxy) stream(request *http.Request, target kubewire.Target) (*http.Response, error) {
	call := kubewire.Call(target, request.Method, nil, nil)
	call.Client, call.Server, call.Commits, call.Writes = x.route.Client, x.apiServer().name, false, nil
	if target.Subresource == "log" {
		return x.streamLog(request, call)
	}
	p, err := x.gate.admit(request.Context(), call)
	if refused, ok := errors.AsType[refusal](err); ok {
		return refusalResponse(request, target, call, refused), nil
	} else if err != nil {
		return nil, err
	}
	result := history.Return{Outcome: history.OK}
	response, err := x.upstream.RoundTrip(request)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		var body []byte
		body, err = buffer(&response.Body)
		result = kubewire.Result(call, response.StatusCode, body)
	}
	if err != nil {
		p.complete(request.Context(), p.unanswered(err))
		return nil, err
	}
	if !p.complete(request.Context(), result) {
		return lostResponse(request), response.Body.Close()
	}
	return response, nil
}

// streamLog records only a call that is forbidden. That a pod has no log is no news.
func (x *kubeProxy) streamLog(request *http.Request, call history.Call) (*http.Response, error) {
	response, err := x.upstream.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusForbidden {
		return response, err
	}
	body, err := buffer(&response.Body)
	if err != nil {
		return nil, err
	}
	x.gate.recorder.Return(x.gate.recorder.Begin(call), kubewire.Result(call, response.StatusCode, body))
	return response, nil
}
