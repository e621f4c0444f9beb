package workloads

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/redact"
)

// User calls a service that takes a POST of JSON at /VERB, and records each call.
// The status 200 is success, 409 is a refusal with no effect, and all else is unknown.
type User struct {
	Recorder *history.Recorder
	// Name is the user's, and Server the service's, in the history.
	Name, Server string
	// Address is the service's host and port.
	Address string
	// KeyPrefix is put before each request's key.
	KeyPrefix string
}

// Request is one call by a user.
type Request struct {
	Verb string
	// Key is the store key that the call is about, if any.
	Key string
	// Commits marks a call that asks for a change.
	Commits bool
	Body    history.Value
}

// A connection that is never reused cannot make a call fail that was not sent.
var userClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Do makes the call and returns its result.
func (u User) Do(ctx context.Context, request Request) history.Return {
	return <-u.Go(ctx, request)
}

// Go begins the call, and returns a channel that will have its result.
func (u User) Go(ctx context.Context, request Request) <-chan history.Return {
	call := u.Recorder.Begin(history.Call{
		Client: u.Name, Server: u.Server, Verb: request.Verb, Key: u.KeyPrefix + request.Key, Commits: request.Commits, Input: request.Body,
	})
	done := make(chan history.Return, 1)
	go func() {
		result, err := u.post(ctx, request)
		if err != nil {
			result = history.Return{Outcome: history.Unknown, Error: err.Error()}
		}
		result.Call = call
		u.Recorder.Return(call, result)
		done <- result
	}()
	return done
}

func (u User) post(ctx context.Context, request Request) (history.Return, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+u.Address+"/"+request.Verb, bytes.NewReader(request.Body))
	if err != nil {
		return history.Return{}, err
	}
	response, err := userClient.Do(post)
	if err != nil {
		return history.Return{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch response.StatusCode {
	case http.StatusOK:
		return history.Return{Outcome: history.OK, Output: redact.BytesAsJSON(bytes.TrimSpace(body))}, err
	case http.StatusConflict:
		return history.Return{Outcome: history.Failed, Error: strings.TrimSpace(string(body))}, err
	default:
		return history.Return{Outcome: history.Unknown, Error: strings.TrimSpace(string(body))}, err
	}
}
