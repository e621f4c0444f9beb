package toxics

import (
	"bytes"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

func refusalResponse(request *http.Request, target kubewire.Target, call history.Call, refused refusal) *http.Response {
	switch refused.failure {
	case Conflict:
		return statusResponse(request, apierrors.NewConflict(schema.GroupResource{Group: target.Group, Resource: target.Resource}, call.Name, refused))
	case Throttled:
		// API Priority and Fairness answers in plain text, with no Status.
		header := http.Header{"Retry-After": {"1"}, "Content-Type": {"text/plain; charset=utf-8"}, "X-Content-Type-Options": {"nosniff"}}
		return newResponse(http.StatusTooManyRequests, header, []byte("Too many requests, please try again later.\n"))
	default:
		return statusResponse(request, apierrors.NewInternalError(refused))
	}
}

// lostResponse is the server's answer to a request that outlasts its timeout. It
// has no Retry-After, so client-go hands it to its caller.
func lostResponse(request *http.Request) *http.Response {
	return statusResponse(request, apierrors.NewTimeoutError("request did not complete within requested timeout - "+errLost.Error(), 0))
}

func statusResponse(request *http.Request, failure *apierrors.StatusError) *http.Response {
	contentType, body := kubewire.EncodeStatus(failure.ErrStatus, request.Header.Get("Accept"))
	return newResponse(int(failure.ErrStatus.Code), http.Header{"Content-Type": {contentType}}, body)
}

func newResponse(status int, header http.Header, body []byte) *http.Response {
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body))}
}
