package http

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// maxRecordedBytes bounds a body in a history.
const maxRecordedBytes = 64 << 10

// input is what a history keeps of a request, besides its method and path. It keeps no header.
type input struct {
	Query any `json:"query,omitempty"`
	Body  any `json:"body,omitempty"`
}

// describe is that of a toxics.HTTPRoute.
func (o *observer) describe(request *http.Request, body []byte) (history.Call, func(*http.Response, []byte) history.Return) {
	o.credentials.learn(request)
	in := input{Query: fieldsOf(request.URL.Query()), Body: content(request.Header, body)}
	o.said.add(request.URL.Path, string(history.ValueOf(in)))
	call := history.Call{
		Store: o.store, Verb: strings.ToLower(request.Method), Key: o.credentials.hide(request.URL.Path),
		Commits: model.HTTPMayWrite(request.Method),
		// Some APIs have one path, and name the action beside it.
		Subresource: cmp.Or(request.Header.Get("X-Amz-Target"), fieldOf(in.Query, "action"), fieldOf(in.Body, "action")),
	}
	if in.Query != nil || in.Body != nil {
		call.Input = history.ValueOf(input{o.credentials.hideIn(in.Query), o.credentials.hideIn(in.Body)})
	}
	before := o.changes.Load()
	return call, func(reply *http.Response, body []byte) history.Return {
		// The history has the effect of a call before its client can act on it.
		unread := o.read(context.WithoutCancel(request.Context()))
		answer := content(reply.Header, body)
		result := model.HTTPResult(call, reply.StatusCode, fmt.Sprint(reply.StatusCode, " ", http.StatusText(reply.StatusCode)))
		// With 202, the service says that the change is yet to come.
		result.Unchanged = result.Committed && o.fetch != nil && unread == nil && o.changes.Load() == before && reply.StatusCode != http.StatusAccepted
		if collection := path.Base(call.Key); result.Committed && idOf(collection, answer) != "" {
			o.noteID(model.ServiceKey{Collection: collection, Name: idOf(collection, answer)})
		}
		if answer != nil {
			result.Output = history.ValueOf(o.credentials.hideIn(answer))
		}
		return result
	}
}

// content returns a body as JSON, as a form's fields, or as text. It is nil if there is none.
func content(header http.Header, body []byte) any {
	if header.Get("Content-Encoding") == "gzip" {
		if reader, err := gzip.NewReader(bytes.NewReader(body)); err == nil {
			body, _ = io.ReadAll(io.LimitReader(reader, maxRecordedBytes+1))
		}
	}
	switch {
	case len(body) == 0:
		return nil
	case len(body) > maxRecordedBytes || !utf8.Valid(body):
		return "(too long to keep, or no text)"
	}
	if tree := decode(body); tree != nil {
		return tree
	}
	if form, err := url.ParseQuery(string(body)); err == nil && strings.HasPrefix(header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		return fieldsOf(form)
	}
	return string(body)
}

func fieldsOf(values url.Values) any {
	if len(values) == 0 {
		return nil
	}
	fields := map[string]any{}
	for name, list := range values {
		fields[name] = strings.Join(list, ",")
	}
	return fields
}
