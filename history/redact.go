package history

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/redact"
)

// sqlLiterals capture the text of escaped, plain and dollar-quoted strings.
var sqlLiterals = []*regexp.Regexp{
	regexp.MustCompile(`(?s)\b[eE]'((?:[^'\\]|\\.|'')*)'`),
	regexp.MustCompile(`'((?:[^']|'')*)'`),
	regexp.MustCompile(`(?s)\$(?:[A-Za-z_]\w*)?\$(.*?)\$(?:[A-Za-z_]\w*)?\$`),
}

// RedactText replaces the passwords, tokens, private keys and values of Secrets that
// it can recognise in free text, such as a log, with their digests.
func RedactText(text string) string { return redact.Text(text) }

// redactor takes the secrets out of one history's events. It is safe for
// concurrent use.
type redactor struct{ known *redact.Known }

// event returns e without secrets. It copies what it changes. answered is the
// call that a Return or a Shown belongs to, if that is known.
func (r *redactor) event(e Event, answered Call) Event {
	switch {
	case e.Call != nil:
		e.Call = r.call(*e.Call)
	case e.Return != nil:
		e.Return = r.result(*e.Return, answered)
	case e.Shown != nil:
		shown := *e.Shown
		shown.Records = r.records(shown.Records, answered.Store)
		e.Shown = &shown
	case e.Change != nil:
		change := *e.Change
		change.Record = r.record(change.Record, change.Store)
		e.Change = &change
	case e.Snapshot != nil:
		snapshot := *e.Snapshot
		snapshot.Records = r.records(snapshot.Records, snapshot.Store)
		e.Snapshot = &snapshot
	case e.Process != nil:
		process := *e.Process
		r.known.Spare(process.Name)
		process.Log = r.text(process.Log)
		e.Process = &process
	case e.Fault != nil:
		fault := *e.Fault
		fault.Text = r.text(fault.Text)
		e.Fault = &fault
	case e.Note != nil:
		note := *e.Note
		note.Text = r.text(note.Text)
		e.Note = &note
	case e.End != nil:
		end := *e.End
		end.Error, end.Skipped, end.Inconclusive = r.text(end.Error), r.text(end.Skipped), r.text(end.Inconclusive)
		e.End = &end
	}
	return e
}

// text redacts what is written for people.
func (r *redactor) text(text string) string { return redact.ByForm(r.known.InText(text)) }

// texts redacts each string in v as text for people. If quoting is set, one may
// hold a Secret's data with nothing beside it that says so.
func (r *redactor) texts(v Value, quoting bool) Value {
	changed := false
	redacted := rewrite(v, func(node any) any {
		return mapStrings(node, func(text string) string {
			without := r.known.InText(text)
			if quoting {
				without = redact.QuotedData(without)
			}
			changed = changed || without != text
			return without
		})
	})
	if !changed {
		return v
	}
	return redacted
}

func (r *redactor) call(call Call) *Call {
	r.known.Spare(call.Client, call.Server)
	if call.Store == Kubernetes {
		r.known.SpareNamespace(call.Namespace)
		r.known.Spare(call.Name)
	}
	call = r.address(call)
	secretSQL := redact.MentionsSecret(call.Statement)
	inLiteral := r.known.InValue
	if secretSQL {
		inLiteral = redact.Digest
	}
	if secretSQL || r.known.MayBeIn(call.Statement) {
		for _, literal := range sqlLiterals {
			call.Statement = redact.ReplaceGroup(literal, call.Statement, inLiteral)
		}
	}
	call.Statement = redact.ByForm(call.Statement)
	call.Writes = r.records(call.Writes, call.Store)
	switch {
	case isOnSecrets(call) && !slices.Contains([]string{"get", "list", "watch", "delete", "deletecollection"}, call.Verb):
		call.Input = rewrite(call.Input, func(node any) any { return r.node(r.secretPatch(node), false) })
	case isCommand(call):
		call.Input = r.value(r.texts(call.Input, redact.MentionsSecret(string(call.Input))), false)
	default:
		call.Input = r.value(call.Input, secretSQL || call.Store == Postgres && call.Kind == secrets || call.Store == Etcd && isSecretText(call.Key, call.Input))
	}
	return &call
}

// address redacts the parts that tell one call from another. Those of Kubernetes are names.
func (r *redactor) address(call Call) Call {
	if call.Store != Kubernetes {
		call.Key, call.Name, call.Statement = r.known.InName(call.Key), r.known.InName(call.Name), r.known.InName(call.Statement)
	}
	return call
}

// isCommand reports whether a call is a step that runs a command, or that sends a request.
func isCommand(call Call) bool {
	return call.Store == "" && slices.Contains([]string{"exec", "http", "sql"}, call.Verb)
}

func (r *redactor) result(result Return, call Call) *Return {
	result.Records = r.records(result.Records, call.Store)
	switch {
	case isOnSecrets(call):
		// The server's message may quote the request, or the whole patched Secret.
		result.Error = redact.QuotedData(r.known.InRefusal(result.Error))
		result.Output = rewrite(result.Output, r.secret)
	case isCommand(call):
		result.Output = r.texts(result.Output, redact.MentionsSecret(string(call.Input)))
	}
	result.Output, result.Error = r.value(result.Output, false), r.text(result.Error)
	return &result
}

func (r *redactor) records(records []Record, store string) []Record {
	records = slices.Clone(records)
	for i := range records {
		records[i] = r.record(records[i], store)
	}
	return records
}

func (r *redactor) record(record Record, store string) Record {
	if store != Kubernetes {
		record.Key = r.known.InName(record.Key)
	}
	whole := isSecretText(record.Key, record.Value)
	if !whole && (strings.HasPrefix(record.Key, secrets+"/") || strings.HasPrefix(record.Key, "/registry/secrets/")) {
		record.Value = rewrite(record.Value, func(node any) any { return r.node(r.secret(node), false) })
		return record
	}
	if isKubernetesEvent(record) {
		record.Value = r.texts(record.Value, false)
	}
	record.Value = r.value(record.Value, whole)
	return record
}

// isKubernetesEvent tells the one kind of item that is a message for people.
func isKubernetesEvent(record Record) bool {
	return strings.HasPrefix(record.Key, "events.events.k8s.io/") ||
		strings.HasPrefix(record.Key, "events/") && bytes.Contains(record.Value, []byte(`"involvedObject"`))
}

// isSecretText reports whether v is plain text under a key that suggests a secret.
func isSecretText(key string, v Value) bool {
	return len(v) > 0 && v[0] == '"' && redact.MentionsSecret(key)
}

// value digests the secrets in v or, if all is set, every string in it.
func (r *redactor) value(v Value, all bool) Value {
	if text := string(v); !all && !redact.MayHoldSecret(text) && !r.known.MayBeIn(text) {
		return v
	}
	return rewrite(v, func(node any) any { return r.node(node, all) })
}

func rewrite(v Value, change func(node any) any) Value {
	if len(v) == 0 {
		return v
	}
	decoder := json.NewDecoder(bytes.NewReader(v))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return ValueOf(redact.Sum(v))
	}
	return ValueOf(change(tree))
}

func (r *redactor) node(node any, all bool) any {
	switch n := node.(type) {
	case string:
		if all {
			return redact.Digest(n)
		}
		return redact.ByForm(r.known.InValue(n))
	case []any:
		for i := range n {
			n[i] = r.node(n[i], all)
		}
	case map[string]any:
		if n["kind"] == "Secret" || n["kind"] == "SecretList" {
			r.secret(n)
		}
		return r.fields(n, all, false)
	}
	return node
}

// identifying are the fields of metadata by which keys, steps and other objects find an object.
var identifying = []string{"name", "generateName", "namespace", "uid", "resourceVersion", "ownerReferences"}

func (r *redactor) fields(object map[string]any, all, isMetadata bool) map[string]any {
	// An environment variable is {"name": "DB_PASSWORD", "value": "..."}.
	name, _ := object["name"].(string)
	redacted := make(map[string]any, len(object))
	for field, child := range object {
		text, isText := child.(string)
		inner, isObject := child.(map[string]any)
		switch {
		case all:
			child = r.node(child, true)
		case isMetadata && slices.Contains(identifying, field):
		case isObject && field == "metadata":
			child = r.fields(inner, false, true)
		case isText && (field == "kind" || field == "apiVersion" || field == "name" || strings.HasSuffix(field, "Name")):
			child = redact.ByForm(r.known.InName(text))
		default:
			child = r.node(child, isText && (redact.NamesSecret(field) || field == "value" && redact.NamesSecret(name)))
		}
		redacted[r.known.InName(field)] = child
	}
	return redacted
}

func mapStrings(node any, change func(string) string) any {
	switch n := node.(type) {
	case string:
		return change(n)
	case []any:
		for i := range n {
			n[i] = mapStrings(n[i], change)
		}
	case map[string]any:
		for field, child := range n {
			n[field] = mapStrings(child, change)
		}
	}
	return node
}
