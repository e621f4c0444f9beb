package trial

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/go-openapi/jsonpointer"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/redact"
)

// errNotKept is a step that needs a value which an earlier answer did not have.
var errNotKept = errors.New("has no value")

// kept holds what steps have taken from their answers. It is safe for concurrent use.
type kept struct {
	mu     sync.Mutex
	values map[string]keptValue
}

type keptValue struct {
	from plan.Part
	// status is that of the answer, and text is empty if that lacked the part.
	status   int
	text     string
	isNumber bool
}

// take must come before the answer is recorded, which then holds no credential.
func (k *kept) take(parts map[string]plan.Part, response *http.Response, body []byte, secrets *redact.Known) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.values == nil {
		k.values = map[string]keptValue{}
	}
	for name, part := range parts {
		value := keptValue{from: part, status: response.StatusCode}
		if header, isOne := part.Header(); isOne {
			value.text = response.Header.Get(header)
		} else {
			value.text, value.isNumber = partOf(body, part.Path())
		}
		k.values[name] = value
		if key := name + string(part); !value.isNumber && redact.SuggestsCredential(key) {
			secrets.Meet(key, value.text)
		}
	}
}

// partOf returns a text or a number in a JSON body, or the whole of any other body.
func partOf(body []byte, path []string) (text string, isNumber bool) {
	if !json.Valid(body) && len(path) == 0 {
		return string(bytes.TrimSpace(body)), false
	}
	var node any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	err := decoder.Decode(&node)
	for _, key := range path {
		if err == nil && node != nil {
			node, _, err = jsonpointer.GetForToken(node, key)
		}
	}
	if number, isOne := node.(json.Number); isOne && err == nil {
		return number.String(), true
	}
	if text, isOne := node.(string); isOne && err == nil {
		return text, false
	}
	return "", false
}

// check returns [errNotKept] unless each has a value.
func (k *kept) check(names []string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, name := range names {
		if value, wasAnswered := k.values[name]; !wasAnswered {
			return fmt.Errorf("${%s} %w: the step that keeps it got no answer", name, errNotKept)
		} else if value.text == "" {
			return fmt.Errorf("${%s} %w: an answer with status %d had no text or number at %s", name, errNotKept, value.status, value.from)
		}
	}
	return nil
}

// with returns the run's variables and the kept ones, each of which is written by form.
func (k *kept) with(run config.Variables, form func(name string, value keptValue) string) config.Variables {
	k.mu.Lock()
	defer k.mu.Unlock()
	all := maps.Clone(run)
	for name, value := range k.values {
		all[name] = form(name, value)
	}
	return all
}

func asItIs(_ string, value keptValue) string { return value.text }

// inURL escapes a value, unless it is a path or a URL itself, as a Location is.
func inURL(_ string, value keptValue) string {
	if strings.HasPrefix(value.text, "/") || strings.Contains(value.text, "://") {
		return value.text
	}
	return strings.ReplaceAll(url.QueryEscape(value.text), "+", "%20")
}

// inJSON returns a body as text. A string that is only the variable of a number becomes that number.
func (k *kept) inJSON(body plan.JSON, run config.Variables) string {
	numbers := map[string]json.Number{}
	variables := k.with(run, func(name string, value keptValue) string {
		if value.isNumber {
			numbers["${"+name+"}"] = json.Number(value.text)
		}
		return value.text
	})
	return history.ValueOf(plan.Rewrite(body.Value, variables.Expand, func(text string) any {
		if number, isOne := numbers[text]; isOne {
			return number
		}
		return variables.Expand(text)
	})).String()
}
