package history

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

const secretWords = `(?:password|passwd|token|secret|api[_-]?key|private[_-]?key|access[_-]?key|secret[_-]?key|credentials?)`

var (
	secretSuffix = regexp.MustCompile(`(?i)` + secretWords + `$`)
	// secretStatement matches SQL, or a key, whose values may be secret.
	secretStatement = regexp.MustCompile(`(?i)` + secretWords + `s?\b`)
	// sqlLiterals capture the text of E'', '' and $$ strings.
	sqlLiterals = []*regexp.Regexp{
		regexp.MustCompile(`(?s)\b[eE]'((?:[^'\\]|\\.|'')*)'`),
		regexp.MustCompile(`'((?:[^']|'')*)'`),
		regexp.MustCompile(`(?s)\$(?:[A-Za-z_]\w*)?\$(.*?)\$(?:[A-Za-z_]\w*)?\$`),
	}
	// Each of secretTexts captures the secret as its one group.
	secretTexts = []*regexp.Regexp{
		regexp.MustCompile(`://[^\s:/@"]*:([^\s/@"]+)@`),
		regexp.MustCompile(`(?i)\bbearer ([\w.~+/=-]{8,})`),
		regexp.MustCompile(`(?i)(?:password|passwd|token|api[_-]?key)\\?["']?(?:\s*[=:]\s*\\?["']?| ')([^\s"'\\,;&{}\[\]]+)`),
		regexp.MustCompile(`(?s)PRIVATE KEY-----(.+?)-----END`),
	}
	isDigest = regexp.MustCompile(`^sha256:[0-9a-f]{16}$`)
	// hints spare most values the cost of being parsed.
	hints = []string{"passw", "token", "secret", "apikey", "accesskey", "privatekey", "_key", "-key", " key---", "credential", "bearer", "@", "stringdata"}
)

// namesSecret reports whether a field or column holds a secret. It spares those
// that only refer to one, such as secretName.
func namesSecret(name string) bool { return mayHoldSecret(name) && secretSuffix.MatchString(name) }

func mentionsSecret(text string) bool {
	return mayHoldSecret(text) && secretStatement.MatchString(text)
}

// RedactText replaces the passwords, tokens, private keys and quoted Secrets that
// it can recognise in free text, such as a log, with their digests.
func RedactText(text string) string {
	if !mayHoldSecret(text) {
		return text
	}
	if quotesSecret.MatchString(text) {
		text = redactQuotedData(text)
	}
	for _, pattern := range secretTexts {
		text = digestGroup(pattern, text)
	}
	return text
}

// RedactColumn returns a column's value, or its digest if the name suggests a
// secret. It is for values that become part of a key.
//
// Deprecated: It is for racelab's own use, and stays for the programs that already use it.
func RedactColumn(name, value string) string {
	if namesSecret(name) {
		return digestText(value)
	}
	return value
}

func mayHoldSecret(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) })
}

func digestGroup(pattern *regexp.Regexp, text string) string {
	return replaceGroup(pattern, text, digestText)
}

func replaceGroup(pattern *regexp.Regexp, text string, replace func(string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[done:at[2]] + replace(text[at[2]:at[3]]))
		done = at[3]
	}
	return out.String() + text[done:]
}

func digestText(text string) string {
	if text == "" || isDigest.MatchString(text) {
		return text
	}
	return digest([]byte(text))
}

// redactor takes the secrets out of one history's events. It is safe for
// concurrent use.
type redactor struct{ known knownValues }

// event returns e without secrets. It copies what it changes. answered is the
// call that a Return belongs to, if that is known.
func (r *redactor) event(e Event, answered Call) Event {
	switch {
	case e.Call != nil:
		e.Call = r.call(*e.Call)
	case e.Return != nil:
		e.Return = r.result(*e.Return, answered)
	case e.Shown != nil:
		shown := *e.Shown
		shown.Records = r.records(shown.Records)
		e.Shown = &shown
	case e.Change != nil:
		change := *e.Change
		change.Record = r.record(change.Record)
		e.Change = &change
	case e.Snapshot != nil:
		snapshot := *e.Snapshot
		snapshot.Records = r.records(snapshot.Records)
		e.Snapshot = &snapshot
	case e.Process != nil:
		process := *e.Process
		r.known.spare(process.Name)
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
func (r *redactor) text(text string) string { return RedactText(r.known.replace(text, false)) }

// texts redacts each string in v as text for people. If quoting is set, one may
// hold a Secret's data with nothing beside it that says so.
func (r *redactor) texts(v Value, quoting bool) Value {
	changed := false
	redacted := rewrite(v, func(node any) any {
		return mapStrings(node, func(text string) string {
			without := r.known.replace(text, false)
			if quoting {
				without = redactQuotedData(without)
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
	r.known.spare(call.Client, call.Server, call.Namespace, call.Name)
	secretSQL := mentionsSecret(call.Statement)
	if secretSQL {
		for _, literal := range sqlLiterals {
			call.Statement = digestGroup(literal, call.Statement)
		}
	}
	call.Statement = RedactText(call.Statement)
	call.Writes = r.records(call.Writes)
	switch {
	case isOnSecrets(call) && !slices.Contains([]string{"get", "list", "watch", "delete", "deletecollection"}, call.Verb):
		call.Input = rewrite(call.Input, func(node any) any { return r.node(r.secretPatch(node), false) })
	case isCommand(call):
		call.Input = r.value(r.texts(call.Input, mentionsSecret(string(call.Input))), false)
	default:
		call.Input = r.value(call.Input, secretSQL || call.Store == Postgres && call.Kind == secrets || call.Store == Etcd && isSecretText(call.Key, call.Input))
	}
	return &call
}

// isCommand reports whether a call is a step that runs a command.
func isCommand(call Call) bool { return call.Store == "" && call.Verb == "exec" }

func (r *redactor) result(result Return, call Call) *Return {
	result.Records = r.records(result.Records)
	switch {
	case isOnSecrets(call):
		// The server's message may quote the request, or the whole patched Secret.
		result.Error = redactQuotedData(r.known.replace(result.Error, true))
		result.Output = rewrite(result.Output, r.secret)
	case isCommand(call):
		result.Output = r.texts(result.Output, false)
	}
	result.Output, result.Error = r.value(result.Output, false), r.text(result.Error)
	return &result
}

func (r *redactor) records(records []Record) []Record {
	records = slices.Clone(records)
	for i := range records {
		records[i] = r.record(records[i])
	}
	return records
}

func (r *redactor) record(record Record) Record {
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
func isSecretText(key string, v Value) bool { return len(v) > 0 && v[0] == '"' && mentionsSecret(key) }

// value digests the secrets in v or, if all is set, every string in it.
func (r *redactor) value(v Value, all bool) Value {
	if !all && !mayHoldSecret(string(v)) {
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
		return ValueOf(digest(v))
	}
	return ValueOf(change(tree))
}

func (r *redactor) node(node any, all bool) any {
	switch n := node.(type) {
	case string:
		if all {
			return digestText(n)
		}
		return RedactText(n)
	case []any:
		for i := range n {
			n[i] = r.node(n[i], all)
		}
	case map[string]any:
		if n["kind"] == "Secret" || n["kind"] == "SecretList" {
			r.secret(n)
		}
		// An environment variable is {"name": "DB_PASSWORD", "value": "..."}.
		name, _ := n["name"].(string)
		for field, child := range n {
			_, isText := child.(string)
			named := isText && (namesSecret(field) || field == "value" && namesSecret(name))
			n[field] = r.node(child, all || named)
		}
	}
	return node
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
