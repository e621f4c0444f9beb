package history

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// secrets is the resource of a Kubernetes Secret.
const secrets = "secrets"

var (
	// dataField also matches misspellings, which the server drops but a request holds.
	dataField = regexp.MustCompile(`(?i)^(string|binary)?[_-]?data$`)
	// copyAnnotation matches those in which tools keep a copy of an object, perhaps packed.
	copyAnnotation = regexp.MustCompile(`(?i)last-?applied|/applied$|/original$|secret\.value$`)

	quotesSecret = regexp.MustCompile(`[kK]ind\\*"?: ?\\*["']?Secret(List)?\b|[sS]tringData\\*"?:|v1\.Secret\{|&Secret\{`)
	// quotedData matches the start of a Secret's data as JSON, perhaps inside other
	// strings, or as Go prints it.
	quotedData = regexp.MustCompile(`(\\*)"(?:data|stringData)\\*":\s*\{|\b(?:[dD]ata|[sS]tringData):map\[(?:string\](?:string|\[\]\w+)\{)?`)
	yamlData   = regexp.MustCompile(`^([ -]*)(?:data|stringData):(.*)`)
	// quotedValues capture a value in a JSON patch, and in kubectl's flags.
	quotedValues = []*regexp.Regexp{
		regexp.MustCompile(`"path": ?"/(?:data|stringData)/[^"]*", ?"value": ?"((?:[^"\\]|\\.)*)"`),
		regexp.MustCompile(`(?s)^--from-literal=[^=]+=(.*)`),
		regexp.MustCompile(`\s--from-literal[= ][^\s=]+=('[^']*'|"[^"]*"|\S+)`),
	}
)

func isOnSecrets(call Call) bool { return call.Kind == secrets && call.Store != Postgres }

// secret digests the data of a Secret or of a part of one, and the copies of it in
// annotations. It looks into the items of a list and the rows of a table too.
func (r *redactor) secret(node any) any {
	object, _ := node.(map[string]any)
	for field, child := range object {
		if dataField.MatchString(field) {
			object[field] = r.secretData(child, strings.HasPrefix(strings.ToLower(field), "string"))
		}
	}
	metadata, _ := object["metadata"].(map[string]any)
	if name, ok := metadata["name"].(string); ok {
		r.known.spare(name)
	}
	annotations, _ := metadata["annotations"].(map[string]any)
	for name, value := range annotations {
		if text, ok := value.(string); ok && (copyAnnotation.MatchString(name) || quotedData.MatchString(text)) {
			annotations[name] = digestText(text)
		}
	}
	items, _ := object["items"].([]any)
	for _, item := range items {
		r.secret(item)
	}
	rows, _ := object["rows"].([]any)
	for _, row := range rows {
		fields, _ := row.(map[string]any)
		r.secret(fields["object"])
	}
	return node
}

// secretData digests each value as the server stores it, so that one which is
// sent as plain stringData has the digest that it will have in data.
func (r *redactor) secretData(node any, plain bool) any {
	switch n := node.(type) {
	case json.Number: // The server refuses it, but YAML makes one of an unquoted PIN.
		return r.secretData(n.String(), true)
	case string:
		if n == "" || isDigest.MatchString(n) {
			return n
		}
		if plain {
			n = base64.StdEncoding.EncodeToString([]byte(n))
		}
		r.known.add(n)
		return digestText(n)
	case []any:
		for i := range n {
			n[i] = r.secretData(n[i], plain)
		}
	case map[string]any:
		for key, child := range n {
			if key != "$patch" && key != "$retainKeys" {
				n[key] = r.secretData(child, plain)
			}
		}
	}
	return node
}

// secretPatch digests the values in a patch of any type, and leaves the rest readable.
func (r *redactor) secretPatch(patch any) any {
	operations, ok := patch.([]any)
	if _, isObject := patch.(map[string]any); isObject {
		return r.secret(patch)
	} else if !ok {
		return r.secretData(patch, true)
	}
	for i, item := range operations {
		operation, _ := item.(map[string]any)
		if pointer, ok := operation["path"].(string); !ok {
			operations[i] = r.secretData(item, true)
		} else if value, has := operation["value"]; has {
			operation["value"] = r.secretAt(strings.FieldsFunc(pointer, func(c rune) bool { return c == '/' }), value)
		}
	}
	return operations
}

// secretAt redacts a value as it would be at that place in a Secret.
func (r *redactor) secretAt(fields []string, value any) any {
	for i, field := range slices.Backward(fields) {
		fields[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(field)
		value = map[string]any{fields[i]: value}
	}
	value = r.secret(value)
	for _, field := range fields {
		object, _ := value.(map[string]any)
		value = object[field]
	}
	return value
}

// redactQuotedData digests the data of the Secrets that a text quotes.
func redactQuotedData(text string) string {
	for _, pattern := range quotedValues {
		text = digestGroup(pattern, text)
	}
	var out strings.Builder
	for at := quotedData.FindStringSubmatchIndex(text); at != nil; at = quotedData.FindStringSubmatchIndex(text) {
		end := at[1] + closingBracket(text[at[1]:], at[3]-at[2])
		out.WriteString(text[:at[1]] + digestText(text[at[1]:end]))
		text = text[end:]
	}
	return redactYAMLData(out.String() + text)
}

// closingBracket finds the end of a map that has begun, or else that of the text.
// Its strings are quoted with so many backslashes before the quote.
func closingBracket(text string, backslashes int) int {
	depth, run, inString := 0, 0, false
	for i, c := range []byte(text) {
		switch {
		case c == '\\':
			run++
			continue
		case c == '"' && run%(2*backslashes+2) == backslashes:
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth--; depth < 0 {
				return i
			}
		}
		run = 0
	}
	return len(text)
}

// redactYAMLData digests each line under a data or stringData key.
func redactYAMLData(text string) string {
	lines, indent := strings.Split(text, "\n"), -1
	for i, line := range lines {
		content := strings.TrimLeft(line, " ")
		if margin := len(line) - len(content); indent >= 0 && (margin > indent || strings.TrimSpace(content) == "") {
			lines[i] = line[:margin] + digestText(strings.TrimSpace(content))
		} else if match := yamlData.FindStringSubmatch(line); match == nil || strings.HasPrefix(match[2], "map[") {
			indent = -1
		} else if indent = len(match[1]); strings.TrimSpace(match[2]) != "" {
			lines[i] = strings.TrimSuffix(line, match[2]) + " " + digestText(strings.TrimSpace(match[2]))
		}
	}
	return strings.Join(lines, "\n")
}
