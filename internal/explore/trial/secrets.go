package trial

import (
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/redact"
)

// redactedError has a message without secrets, and its cause as it was.
type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

// withoutSecrets returns err itself, unless its message has a secret.
func (s *Stage) withoutSecrets(err error) error {
	if err == nil {
		return nil
	}
	if text := redact.Text(s.Recorder.Secrets().InText(err.Error())); text != err.Error() {
		return redactedError{text, err}
	}
	return err
}

// asRecorded returns a call at the gate with the key, name and statement that the history gives it.
func (s *Stage) asRecorded(call history.Call) history.Call {
	if secrets := s.Recorder.Secrets(); call.Store != history.Kubernetes {
		call.Key, call.Name, call.Statement = secrets.InName(call.Key), secrets.InName(call.Name), secrets.InName(call.Statement)
	}
	return call
}
