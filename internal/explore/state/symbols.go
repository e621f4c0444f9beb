package state

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	unixTime = regexp.MustCompile(`\b\d{10}(?:\d{3}){0,3}(?:\.\d+)?\b`)
	uuid     = regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// podAddress has dots, or dashes as in a pod's DNS name.
	podAddress = regexp.MustCompile(`\b\d{1,3}(?:(?:\.\d{1,3}){3}|(?:-\d{1,3}){3})\b`)
	// The API server names each pod's token volume at random.
	tokenVolume = regexp.MustCompile(`kube-api-access-\w{5}`)
)

// symbols replaces the arbitrary parts of a text.
type symbols struct {
	setting Setting
	texts   map[string]string
	// longestFirst holds the keys of texts.
	longestFirst []string
	uids         map[string]string
	gone         map[string]bool
	// hasAddresses tells that those two also have the addresses of pods.
	hasAddresses bool
	made         madeIDs
	members      *members
	// keepsFarTimes leaves the times in values that are not near the run's clock.
	keepsFarTimes bool
}

func newSymbols(setting Setting) *symbols {
	s := &symbols{setting: setting, texts: map[string]string{}, uids: map[string]string{}, gone: map[string]bool{}}
	for _, text := range slices.Sorted(maps.Keys(setting.Symbols)) {
		s.add(text, setting.Symbols[text])
	}
	s.add(setting.Namespace, "<namespace>")
	return s
}

func (s *symbols) add(text, symbol string) {
	if _, known := s.texts[text]; known || text == "" {
		return
	}
	s.texts[text] = symbol
	at, _ := slices.BinarySearchFunc(s.longestFirst, text, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	s.longestFirst = slices.Insert(s.longestFirst, at, text)
}

// replace leaves the text as it is if s is nil.
func (s *symbols) replace(text string) string {
	return s.renameMembers(s.replaceIn(text, false), false)
}

// replaceInValue is for the value of a field.
func (s *symbols) replaceInValue(text string) string {
	return s.renameMembers(s.replaceIn(text, s != nil && s.keepsFarTimes), true)
}

func (s *symbols) replaceIn(text string, keepsFarTimes bool) string {
	if s == nil {
		return text
	}
	text = s.made.replace(text, s.madeSymbol)
	for _, own := range s.longestFirst {
		text = strings.ReplaceAll(text, own, s.texts[own])
	}
	if len(text) < 10 || !strings.ContainsAny(text, "0123456789") && !strings.Contains(text, "kube-api-access-") {
		return text
	}
	if s.hasAddresses && (strings.Count(text, ".") >= 3 || strings.Count(text, "-") >= 3) {
		text = podAddress.ReplaceAllStringFunc(text, func(address string) string {
			return cmp.Or(s.objectOf(strings.ReplaceAll(address, "-", ".")), address)
		})
	}
	if strings.Count(text, "-") >= 2 {
		text = tokenVolume.ReplaceAllString(text, "kube-api-access-*")
		text = uuid.ReplaceAllStringFunc(text, func(uid string) string { return cmp.Or(s.objectOf(uid), uid) })
		text = timestamp.ReplaceAllStringFunc(text, func(t string) string {
			if slices.Contains(s.setting.Literals, t) || keepsFarTimes && !s.setting.isNear(t) {
				return t
			}
			return "<time>"
		})
	}
	return unixTime.ReplaceAllStringFunc(text, func(number string) string {
		seconds, _ := strconv.ParseInt(number[:10], 10, 64)
		if time.Unix(seconds, 0).Sub(s.setting.Started).Abs() < near {
			return "<time>"
		}
		return number
	})
}

// objectOf returns the symbol of a UID or an address, or "".
func (s *symbols) objectOf(id string) string {
	if s.gone[id] {
		return strings.Replace(s.uids[id], "of ", "of a deleted ", 1)
	}
	return s.uids[id]
}
