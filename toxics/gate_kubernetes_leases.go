package toxics

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/racelab/racelab/internal/wire/kubewire"
)

// isHomeLease reports whether a request is for one Lease in the client's own namespace, which other scenarios share.
func (x *kubeProxy) isHomeLease(request *http.Request, target kubewire.Target) bool {
	return x.route.Namespace != "" && x.route.Home != "" && target.Namespace == x.route.Home && target.Namespace != x.route.Namespace &&
		target.Kind() == "leases.coordination.k8s.io" && (target.Name != "" || request.Method == http.MethodPost)
}

// keepLease makes the request in the route's namespace, and answers as if it had not.
func (x *kubeProxy) keepLease(request *http.Request) (*http.Response, error) {
	home, kept := x.route.Home, x.route.Namespace
	body, err := buffer(&request.Body)
	if err != nil {
		return nil, err
	}
	if len(body) > 0 {
		body = kubewire.Move(body, request.Header.Get("Content-Type"), home, kept)
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	request.URL.Path = strings.Replace(request.URL.Path, "/namespaces/"+home+"/", "/namespaces/"+kept+"/", 1)
	response, err := x.carry(request)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	if body, err = buffer(&response.Body); err != nil {
		return nil, err
	}
	body = kubewire.Move(body, response.Header.Get("Content-Type"), kept, home)
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	response.Header.Del("Content-Length")
	return response, nil
}
