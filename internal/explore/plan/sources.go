package plan

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/redact"
)

// A stored plan has ${from:FILE#OBJECT/PATH} in place of a text that holds a secret.
// FILE is relative to the config, and is left out for the config itself. A second
// value for one path ends in ",2". "[3:9]" takes those bytes of the value.
const referenceStart = "${from:"

var reference = regexp.MustCompile(`\$\{from:((?:([^#}]*)#)?[^#}\[]*)(?:\[(\d+):(\d+)\])?\}`)

// Sources knows where the user wrote each text of some steps, so that a plan can
// refer to that place. Nothing may be added while one of its plans is being stored.
type Sources struct {
	// config is absolute, or empty if there is none.
	config string
	// values has the texts of each place, in the order of their first use.
	values map[string][]string
	// places has the addresses of each text.
	places map[string][]string
	texts  []text
}

// NewSources returns empty sources for the config at an absolute path.
func NewSources(config string) *Sources {
	return &Sources{config: config, values: map[string][]string{}, places: map[string][]string{}}
}

// Add notes where the steps' texts are, and returns steps that know it.
func (s *Sources) Add(steps []Step) []Step { return s.add(steps, false) }

// add prefers any place that it knows to one in a plan, which may be overwritten.
func (s *Sources) add(steps []Step, inPlan bool) []Step {
	unresolved := isUnresolved(steps)
	for _, t := range textsOf(steps) {
		place := s.placeOf(t)
		if t.value == "" || slices.Contains(s.values[place], t.value) || strings.Contains(t.value, referenceStart) && unresolved {
			continue
		}
		s.values[place] = append(s.values[place], t.value)
		if n := len(s.values[place]); n > 1 {
			place += "," + strconv.Itoa(n)
		}
		if !inPlan || s.places[t.value] == nil {
			s.places[t.value] = append(s.places[t.value], place)
		}
		s.texts = append(s.texts, t)
	}
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].sources = s
	}
	return steps
}

func isUnresolved(steps []Step) bool {
	return slices.ContainsFunc(steps, func(step Step) bool { return step.unresolved })
}

var escapePlace = strings.NewReplacer("%", "%25", "#", "%23", "}", "%7D", "[", "%5B", ",", "%2C")

func (s *Sources) placeOf(t text) string {
	place := escapePlace.Replace(t.owner + "/" + strings.Join(t.path, "."))
	file, _ := filepath.Abs(t.file)
	if t.file == "" || file == s.config {
		return place
	}
	if relative, err := filepath.Rel(filepath.Dir(s.config), file); err == nil {
		file = relative
	}
	return escapePlace.Replace(filepath.ToSlash(file)) + "#" + place
}

func isSensitive(t text) bool {
	_, isSecret := t.secretValue()
	return t.value != "" && (isSecret || t.isPassword() || strings.Contains(t.value, referenceStart) || redact.Text(t.value) != t.value)
}

// refer returns what a stored plan has for the text.
func (s *Sources) refer(t text) string {
	if !isSensitive(t) {
		return t.value
	}
	places := s.places[t.value]
	if len(places) == 0 {
		return s.splice(t.value)
	}
	own := s.placeOf(t)
	at := slices.IndexFunc(places, func(place string) bool { return place == own || strings.HasPrefix(place, own+",") })
	return referenceStart + places[max(0, at)] + "}"
}

// shortestPiece is the fewest bytes that an edit is taken to have from the user's text.
const shortestPiece = 4

// splice is for a text that racelab has made, perhaps by editing one of the user's.
// It refers to each piece that it shares with a sensitive one.
func (s *Sources) splice(made string) string {
	sensitive := slices.DeleteFunc(slices.Clone(s.texts), func(t text) bool { return !isSensitive(t) })
	var out strings.Builder
	for made != "" {
		var best text
		from, length := 0, 0
		for _, t := range sensitive {
			n := sort.Search(len(made), func(last int) bool { return !strings.Contains(t.value, made[:last+1]) })
			if n > length && n >= min(shortestPiece, len(t.value)) {
				best, from, length = t, strings.Index(t.value, made[:n]), n
			}
		}
		if length == 0 {
			out.WriteByte(made[0])
			made = made[1:]
			continue
		}
		fmt.Fprintf(&out, "%s%s[%d:%d]}", referenceStart, s.places[best.value][0], from, from+length)
		made = made[length:]
	}
	return out.String()
}

// withReferences returns the steps as they are stored, and whether they refer to anything.
func withReferences(steps []Step) (_ []Step, refers bool) {
	if isUnresolved(steps) {
		return steps, true
	}
	var sources *Sources
	for _, step := range steps {
		sources = cmp.Or(sources, step.sources)
	}
	if sources == nil {
		sources = NewSources("")
		sources.Add(steps)
		Declare(new(redact.Known), steps) // From here on, redact.Text knows their values.
	}
	stored := mapTexts(steps, func(t text) string {
		value := sources.refer(t)
		refers = refers || value != t.value
		return value
	})
	return stored, refers
}

// Resolve returns the steps of a plan that was read, with the texts that it refers to.
func (s *Sources) Resolve(steps []Step) ([]Step, error) {
	steps = s.add(steps, true)
	if !isUnresolved(steps) {
		return steps, nil
	}
	for i, step := range steps {
		var failure error
		steps[i] = mapTexts(steps[i:i+1], func(t text) string {
			return reference.ReplaceAllStringFunc(t.value, func(use string) string {
				piece, err := s.lookUp(reference.FindStringSubmatch(use))
				if err != nil && failure == nil {
					failure = step.Place.Errorf("the plan refers to %s, %w", use, err)
				}
				return piece
			})
		})[0]
		if wait := steps[i].Wait; wait != nil && failure == nil {
			if _, err := state.Compile(string(wait.Until)); err != nil {
				failure = step.Place.Errorf("%w", err)
			}
		}
		if failure != nil {
			return nil, failure
		}
		steps[i].unresolved = false
	}
	return steps, nil
}

// lookUp takes a match of reference.
func (s *Sources) lookUp(match []string) (string, error) {
	place, number, _ := strings.Cut(match[1], ",")
	n, err := strconv.Atoi(cmp.Or(number, "1"))
	if err != nil || n < 1 {
		return "", errors.New("which must end in a number from 1")
	}
	file, _ := url.PathUnescape(match[2]) // A wrong escape names no file.
	if len(s.values[place]) < n && file != "" {
		if err := s.load(file); err != nil {
			return "", fmt.Errorf("whose file cannot be read: %w", err)
		}
	}
	if len(s.values[place]) < n {
		return "", fmt.Errorf("which %s no longer has; put it back, or write a value into the plan", cmp.Or(file, filepath.Base(s.config)))
	}
	value := s.values[place][n-1]
	if match[3] == "" {
		return value, nil
	}
	from, _ := strconv.Atoi(match[3]) // One that is too large is the largest.
	to, _ := strconv.Atoi(match[4])
	to = min(to, len(value))
	return value[min(from, to):to], nil
}

// load adds the texts of a manifest or a plan that the config does not use.
func (s *Sources) load(file string) error {
	path, err := yamlfile.Place{File: s.config}.Resolve(file)
	if err != nil {
		return err
	}
	objects, err := manifests.Load(path)
	if err == nil {
		s.Add([]Step{{Apply: objects}})
		return nil
	}
	data, unread := yamlfile.ReadFile(path, yamlfile.MaxBytes)
	p, unparsed := Parse(path, data)
	if unread != nil || unparsed != nil {
		return err
	}
	s.add(p.Steps, true)
	return nil
}
