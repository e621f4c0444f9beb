package requests

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/store/model"
)

// Answer is what a request was told.
type Answer struct {
	Status int
	Body   []byte
}

// Link has requests use the ids and the token that the POSTs among them were told, and reports whether that changed any.
// answers are those of the first few.
func Link(all []*Request, answers []Answer) (hasChanged bool) {
	for i, answer := range answers {
		maker := all[i]
		if maker.Method != http.MethodPost || answer.Status < http.StatusOK || answer.Status >= http.StatusMultipleChoices {
			continue
		}
		kind := kindAt(segmentsOf(maker.Path))
		if part := fieldIn(answer.Body, 2, func(name string) bool { return name == "id" || name == "uuid" || isIDOf(name, kind) }); part != "" && kind != "" {
			name := strings.ToUpper(notInName.ReplaceAllString(kind, "_")) + "_ID"
			for _, later := range all[i+1:] {
				hasChanged = later.useID(kind, name) && maker.keep(name, part) || hasChanged
			}
		}
		if part := fieldIn(answer.Body, 2, namesToken.MatchString); part != "" {
			for j, told := range answers {
				hasChanged = j != i && all[j].useToken(told.Status) && maker.keep(token, part) || hasChanged
			}
		}
	}
	return hasChanged
}

const token = "TOKEN"

var (
	namesToken = regexp.MustCompile(`^(access|auth|bearer|jwt|session)?token$|^jwt$`)
	notInName  = regexp.MustCompile(`\W`)
	isID       = regexp.MustCompile(`^(\d+|` + Word + `|[\da-f-]{36})$`)
	// namesNoKind matches the segments of a path that stand beside the name of a kind.
	namesNoKind = regexp.MustCompile(`(?i)^(create|add|new|get|show|edit|update|delete|remove|id|\$\{\w+\}|)$`)
	idField     = regexp.MustCompile(`"([\w-]+(?i:id))"\s*:\s*(\d+|"[\w-]*")`)
)

func (r *Request) keep(name, part string) bool {
	if r.Keep == nil {
		r.Keep = map[string]string{}
	}
	r.Keep[name] = part
	return true
}

// useID puts a variable where the path or the body names one of a kind.
func (r *Request) useID(kind, name string) (hasChanged bool) {
	path, body, segments := r.Path, r.Body, segmentsOf(r.Path)
	for i, segment := range segments {
		if isID.MatchString(segment) && stem(kindAt(segments[:i])) == stem(kind) && (i == 0 || !isID.MatchString(segments[i-1])) {
			segments[i] = "${" + name + "}"
		}
	}
	r.Path = strings.Join(segments, "/")
	if _, query, hasOne := strings.Cut(path, "?"); hasOne {
		r.Path += "?" + query
	}
	r.Body = idField.ReplaceAllStringFunc(body, func(field string) string {
		if key := idField.FindStringSubmatch(field)[1]; isIDOf(model.FieldWord(key), kind) {
			return `"` + key + `":"${` + name + `}"`
		}
		return field
	})
	hasChanged = r.Path != path || r.Body != body
	if hasChanged {
		r.Uses = append(r.Uses, name)
	}
	return hasChanged
}

// useToken adds it to a request that was refused for want of a login.
func (r *Request) useToken(status int) bool {
	if status != http.StatusUnauthorized && status != http.StatusForbidden || slices.Contains(r.Uses, token) {
		return false
	}
	if r.Header == nil {
		r.Header = http.Header{}
	}
	r.Header.Set("Authorization", "Bearer ${"+token+"}")
	r.Uses = append(r.Uses, token)
	return true
}

// Lacks reports whether the request uses a variable that none of the others keeps.
func (r Request) Lacks(others []*Request) bool {
	return slices.ContainsFunc(r.Uses, func(name string) bool {
		return !slices.ContainsFunc(others, func(other *Request) bool { return other.Keep[name] != "" })
	})
}

func segmentsOf(path string) []string {
	path, _, _ = strings.Cut(path, "?")
	return strings.Split(path, "/")
}

// kindAt returns the last segment that names a kind of thing.
func kindAt(segments []string) string {
	for _, segment := range slices.Backward(segments) {
		if !namesNoKind.MatchString(segment) && !isID.MatchString(segment) {
			return segment
		}
	}
	return ""
}

// stem is the same for a singular and its plural.
func stem(word string) string { return strings.TrimRight(model.FieldWord(word), "seiy") }

func isIDOf(field, kind string) bool {
	owner, isOne := strings.CutSuffix(field, "id")
	return isOne && owner != "" && stem(owner) == stem(kind)
}

// fieldIn returns the part of a JSON body that is a text or a number with a fitting name, the outermost first.
func fieldIn(body []byte, depth int, fits func(word string) bool) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return ""
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(fields)), func(name string) bool { return name == "" || strings.Contains(name, ".") })
	for _, name := range names {
		if value := string(fields[name]); fits(model.FieldWord(name)) && strings.ContainsAny(value[:1], `"123456789`) && value != `""` {
			return "body." + name
		}
	}
	for _, name := range names {
		if inner := fieldIn(fields[name], depth-1, fits); depth > 0 && inner != "" {
			return "body." + name + strings.TrimPrefix(inner, "body")
		}
	}
	return ""
}
