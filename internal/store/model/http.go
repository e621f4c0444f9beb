package model

import (
	"net/http"

	"github.com/racelab/racelab/history"
)

// HTTPMayWrite reports whether a request with the method may change what its server holds.
func HTTPMayWrite(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

// HTTPResult returns what a reply's status says of its call. text is the error, if the status is one.
// A write that meets a server error may yet have taken effect.
func HTTPResult(call history.Call, status int, text string) history.Return {
	switch {
	case status < http.StatusBadRequest:
		return history.Return{Outcome: history.OK, Committed: call.Commits}
	case call.Commits && status >= http.StatusInternalServerError:
		return history.Return{Outcome: history.Unknown, Error: text}
	}
	return history.Return{Outcome: history.Failed, Error: text}
}
