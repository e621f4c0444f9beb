package toxics

import (
	"context"
	"encoding/base64"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"strings"

	"golang.org/x/net/websocket"

	"github.com/racelab/racelab/internal/wire/kubewire"
)

const (
	protocolHeader = "Sec-Websocket-Protocol"
	// tokenProtocol starts the subprotocol in which a client that can set no header sends its token.
	tokenProtocol = "base64url.bearer.authorization.k8s.io." //nolint:gosec // It is no credential.
)

// takeProtocolToken moves a token from the subprotocols to the Authorization header.
func takeProtocolToken(request *http.Request) {
	offered := strings.Join(request.Header.Values(protocolHeader), ",")
	if !strings.Contains(offered, tokenProtocol) {
		return
	}
	var others []string
	for protocol := range strings.SplitSeq(offered, ",") {
		protocol = strings.TrimSpace(protocol)
		if encoded, isToken := strings.CutPrefix(protocol, tokenProtocol); !isToken {
			others = append(others, protocol)
		} else if token, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
			request.Header.Set("Authorization", "Bearer "+string(token))
		}
	}
	request.Header.Set(protocolHeader, strings.Join(others, ", "))
}

func isWebSocketWatch(request *http.Request) bool {
	if request.Method != http.MethodGet || !strings.EqualFold(request.Header.Get("Upgrade"), "websocket") {
		return false
	}
	target, isResource := kubewire.ParsePath(request.URL.Path)
	return isResource && kubewire.Call(target, request.Method, request.URL.Query(), nil).Verb == "watch"
}

// serveWebSocket makes a plain watch, which is recorded and faulted like any
// other, and sends its events on with the library that the API server uses.
func (x *kubeProxy) serveWebSocket(out http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	defer context.AfterFunc(x.gate.life, cancel)() // Closing the server spares a hijacked connection.
	plain := &httputil.ProxyRequest{In: request, Out: request.Clone(ctx)}
	plain.SetURL(x.url())
	plain.Out.RequestURI = ""
	plain.Out.Header.Del("Upgrade")
	plain.Out.Header.Del("Connection")
	response, err := x.RoundTrip(plain.Out)
	if err != nil {
		dropConnection(request)
		return
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		maps.Copy(out.Header(), response.Header)
		out.WriteHeader(response.StatusCode)
		_, _ = io.Copy(out, response.Body)
		return
	}
	frames := kubewire.NewFrames(response.Body, response.Header.Get("Content-Type"))
	websocket.Handler(func(conn *websocket.Conn) {
		go func() {
			defer cancel()
			_, _ = io.Copy(io.Discard, conn) // Reading answers pings, and notices the close.
		}()
		sendMessages(conn, frames)
	}).ServeHTTP(out, request)
}

func sendMessages(conn *websocket.Conn, frames *kubewire.Frames) {
	for {
		event, err := frames.Next("")
		if err != nil {
			return
		}
		message, isText := frames.Message(event.Frame)
		if !isText {
			conn.PayloadType = websocket.BinaryFrame
		}
		if _, err := conn.Write(message); err != nil {
			return
		}
	}
}
