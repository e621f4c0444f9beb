package trial

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/redact"
)

// request makes one attempt at a step that waits for an answer.
func (s *Stage) request(ctx context.Context, step plan.Step) error {
	if err := s.kept.check(step.Needs(s.attempt.Plan.Steps)); err != nil {
		return err
	}
	switch {
	case step.Exec != nil:
		return s.answered(traffic.Exec, history.ValueOf(step.Exec.Command.Words), func() (check.Answer, error) { return s.exec(ctx, step.Exec.Command) })
	case step.HTTP != nil:
		return s.answered(traffic.HTTP, history.ValueOf(step.String()), func() (check.Answer, error) { return s.send(ctx, *step.HTTP) })
	case step.SQL != "":
		return s.answered(traffic.SQL, history.ValueOf(strings.TrimPrefix(step.String(), "sql ")), func() (check.Answer, error) { return s.query(ctx, step.SQL) })
	}
	return s.recorded(traffic.Data, history.ValueOf(step.String()), func() error { return s.data.writeUntil(ctx, step.Data) })
}

// isRepeatable reports whether a client would try a request again after such an error.
func isRepeatable(step plan.Step, err error) bool {
	switch {
	case errors.Is(err, errNotKept):
		return false
	case step.Exec != nil:
		return step.Exec.Retry
	case step.HTTP != nil:
		return step.HTTP.Retry
	case step.SQL != "":
		return isRepeatableInPostgres(err)
	}
	return true
}

// largestBody bounds what is read of a reply.
const largestBody = 64 << 20

// send fails on a status by which a server asks its client to try again. Any other is an answer.
func (s *Stage) send(ctx context.Context, step plan.HTTP) (check.Answer, error) {
	header, body, variables := http.Header{}, "", s.kept.with(s.user, asItIs)
	if step.Body != nil {
		text, isText := step.Body.Value.(string)
		if isText {
			body = variables.Expand(text)
		} else {
			body = s.kept.inJSON(*step.Body, s.user)
			header.Set("Content-Type", "application/json")
		}
	}
	for name, value := range step.Headers {
		header.Set(name, variables.Expand(value))
	}
	request, err := http.NewRequestWithContext(ctx, step.Method, s.kept.with(s.user, inURL).Expand(step.URL), strings.NewReader(body))
	if err != nil {
		return check.Answer{}, err
	}
	request.Header, request.Host = header, cmp.Or(header.Get("Host"), request.Host)
	transport := http.Transport{
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return s.dialProgram(ctx, address) },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}, //nolint:gosec // The server is the user's own program, on loopback.
		DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return check.Answer{}, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, largestBody))
	if status := response.StatusCode; err == nil && (status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout) {
		err = fmt.Errorf("%s: %.500s", response.Status, redact.ByForm(strings.TrimSpace(string(reply))))
	}
	if err == nil {
		s.kept.take(step.Keep, response, reply, s.Recorder.Secrets())
	}
	return check.Answer{Status: response.StatusCode, Body: check.AnswerText(reply)}, err
}

// dialProgram reaches loopback alone, in the actors' network.
func (s *Stage) dialProgram(ctx context.Context, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if ip := net.ParseIP(host); !ip.IsLoopback() {
		return nil, fmt.Errorf("an http step reaches only the run's own programs, at 127.0.0.1, and not %s", host)
	}
	return backstage.Of(s.Site).Dial(ctx, net.JoinHostPort(host, port))
}
