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
	hints = []string{"passw", "token", "secret", "apikey", "accesskey", "privatekey", "_key", "-key", " key---", "credential", "bearer", "@"}
)

// namesSecret reports whether a field or column holds a secret. It spares those
// that only refer to one, such as secretName.
func namesSecret(name string) bool { return mayHoldSecret(name) && secretSuffix.MatchString(name) }

func mentionsSecret(text string) bool {
	return mayHoldSecret(text) && secretStatement.MatchString(text)
}

// RedactText replaces the passwords, tokens and private keys that it can
// recognise in free text, such as a log, with their digests.
func RedactText(text string) string {
	if !mayHoldSecret(text) {
		return text
	}
	for _, pattern := range secretTexts {
		text = digestGroup(pattern, text)
	}
	return text
}

// RedactColumn returns a column's value, or its digest if the name suggests a
// secret. It is for values that become part of a key.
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
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[done:at[2]] + digestText(text[at[2]:at[3]]))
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

// redactEvent returns e without secrets. It copies what it changes.
func redactEvent(e Event) Event {
	switch {
	case e.Call != nil:
		call := *e.Call
		secretSQL := mentionsSecret(call.Statement)
		if secretSQL {
			for _, literal := range sqlLiterals {
				call.Statement = digestGroup(literal, call.Statement)
			}
		}
		call.Statement = RedactText(call.Statement)
		call.Writes = redactRecords(call.Writes)
		call.Input = redactValue(call.Input, secretSQL || call.Kind == "secrets" || call.Store == Etcd && isSecretText(call.Key, call.Input))
		e.Call = &call
	case e.Return != nil:
		result := *e.Return
		result.Records = redactRecords(result.Records)
		result.Output, result.Error = redactValue(result.Output, false), RedactText(result.Error)
		e.Return = &result
	case e.Shown != nil:
		shown := *e.Shown
		shown.Records = redactRecords(shown.Records)
		e.Shown = &shown
	case e.Change != nil:
		change := *e.Change
		change.Record = redactRecord(change.Record)
		e.Change = &change
	case e.Snapshot != nil:
		snapshot := *e.Snapshot
		snapshot.Records = redactRecords(snapshot.Records)
		e.Snapshot = &snapshot
	case e.Process != nil:
		process := *e.Process
		process.Log = RedactText(process.Log)
		e.Process = &process
	case e.Note != nil:
		note := *e.Note
		note.Text = RedactText(note.Text)
		e.Note = &note
	case e.End != nil:
		e.End = &End{Error: RedactText(e.End.Error), Skipped: RedactText(e.End.Skipped), Inconclusive: RedactText(e.End.Inconclusive)}
	}
	return e
}

func redactRecords(records []Record) []Record {
	records = slices.Clone(records)
	for i := range records {
		records[i] = redactRecord(records[i])
	}
	return records
}

func redactRecord(record Record) Record {
	if whole := isSecretText(record.Key, record.Value); whole || !strings.HasPrefix(record.Key, "secrets/") {
		record.Value = redactValue(record.Value, whole)
	} else {
		record.Value = rewrite(record.Value, func(node any) any { return redactNode(redactSecret(node), false) })
	}
	return record
}

// isSecretText reports whether v is plain text under a key that suggests a secret.
func isSecretText(key string, v Value) bool { return len(v) > 0 && v[0] == '"' && mentionsSecret(key) }

// redactValue digests the secrets in v or, if all is set, every string in it.
func redactValue(v Value, all bool) Value {
	if !all && !mayHoldSecret(string(v)) {
		return v
	}
	return rewrite(v, func(node any) any { return redactNode(node, all) })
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

func redactNode(node any, all bool) any {
	switch n := node.(type) {
	case string:
		if all {
			return digestText(n)
		}
		return RedactText(n)
	case []any:
		for i := range n {
			n[i] = redactNode(n[i], all)
		}
	case map[string]any:
		if n["kind"] == "Secret" {
			redactSecret(n)
		}
		// An environment variable is {"name": "DB_PASSWORD", "value": "..."}.
		name, _ := n["name"].(string)
		for field, child := range n {
			_, isText := child.(string)
			named := isText && (namesSecret(field) || field == "value" && namesSecret(name))
			n[field] = redactNode(child, all || named)
		}
	}
	return node
}

// redactSecret digests a Secret's data, and the copy of it that kubectl keeps
// in an annotation. It looks into the rows of a table too.
func redactSecret(node any) any {
	const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	object, _ := node.(map[string]any)
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	if text, ok := annotations[lastApplied].(string); ok {
		annotations[lastApplied] = digestText(text)
	}
	redactNode(object["data"], true)
	redactNode(object["stringData"], true)
	rows, _ := object["rows"].([]any)
	for _, row := range rows {
		fields, _ := row.(map[string]any)
		redactSecret(fields["object"])
	}
	return node
}
