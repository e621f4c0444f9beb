package kubernetes

import (
	"bytes"
	"context"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/racelab/racelab/internal/wire/kubewire"
)

// write is a request that may change something.
type write struct {
	kubewire.Target
	request *http.Request
	body    []byte
	// name is from the path, or else from the body.
	name string
}

func readWrite(request *http.Request, target kubewire.Target) (w write, err error) {
	w = write{Target: target, request: request, name: target.Name}
	if request.Body != nil {
		defer request.Body.Close()
		w.body, err = io.ReadAll(request.Body)
	}
	if w.name == "" && request.Method == http.MethodPost {
		w.name = kubewire.Decode(w.body).Name
	}
	return w, err
}

func (w write) String() string {
	return kubewire.Call(w.Target, w.request.Method, nil, nil).Verb + " " + w.object()
}

// object is as in "pods/status team/web".
func (w write) object() string {
	text := w.Kind()
	if w.Subresource != "" {
		text += "/" + w.Subresource
	}
	switch {
	case w.Namespace != "" && w.name != "":
		return text + " " + w.Namespace + "/" + w.name
	case w.Namespace != "":
		return text + " in " + w.Namespace
	case w.name != "":
		return text + " " + w.name
	}
	return text
}

// send makes a copy of the request, with the write's body, and reads the whole reply.
func (w write) send(request *http.Request, next http.RoundTripper) (*http.Response, []byte, error) {
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(w.body)), nil }
	request.Body, request.ContentLength = http.NoBody, int64(len(w.body))
	if len(w.body) > 0 {
		request.Body, _ = request.GetBody()
	}
	response, err := next.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(reply))
	return response, reply, nil
}

// rehearse makes a create, an update or a patch as a dry run.
func (w write) rehearse(ctx context.Context, next http.RoundTripper) (*http.Response, error) {
	request := w.request.Clone(ctx)
	query := request.URL.Query()
	query.Set("dryRun", metav1.DryRunAll)
	request.URL.RawQuery = query.Encode()
	request.Header.Set("Accept", runtime.ContentTypeJSON)
	response, _, err := w.send(request, next)
	return response, err
}

// answer is in the server's place.
func (w write) answer(failure *apierrors.StatusError) *http.Response {
	contentType, body := kubewire.EncodeStatus(failure.ErrStatus, w.request.Header.Get("Accept"))
	return &http.Response{
		StatusCode: int(failure.ErrStatus.Code), Header: http.Header{"Content-Type": {contentType}}, Request: w.request,
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}
