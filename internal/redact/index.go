package redact

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// spelling is one way to write an entry.
type spelling struct {
	text    string
	entry   *entry
	encoded bool
}

// index finds any of many spellings in one pass over a text. Unlike an automaton,
// it takes a new one at no cost.
type index struct {
	// byStart has the spellings by their first bytes, the longest first.
	byStart map[string][]spelling
	// starts has a bit for the hash of each key of byStart.
	starts []uint64
}

const startBits = 18

func hashStart(text string) uint32 {
	return (uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[shortest-1])<<24) * 2654435761 >> (32 - startBits)
}

func (x *index) add(e *entry) {
	if x.byStart == nil {
		x.byStart, x.starts = map[string][]spelling{}, make([]uint64, 1<<startBits/64)
	}
	encoded := encodings(e.value)
	switch {
	case isCommon(e.value):
		encoded = []string{base64.StdEncoding.EncodeToString([]byte(e.value))}
	case url.QueryEscape(e.value) == e.value: // Nothing escapes such a value.
		x.put(spelling{e.value, e, false})
	default:
		for _, text := range inJSON(escapings(e.value)) {
			x.put(spelling{text, e, false})
		}
	}
	for _, text := range encoded {
		x.put(spelling{text, e, true})
	}
}

func (x *index) put(s spelling) {
	if len(s.text) < shortest || slices.Contains(x.byStart[s.text[:shortest]], s) {
		return
	}
	start, hash := s.text[:shortest], hashStart(s.text)
	at, _ := slices.BinarySearchFunc(x.byStart[start], s, func(a, b spelling) int { return len(b.text) - len(a.text) })
	x.byStart[start] = slices.Insert(x.byStart[start], at, s)
	x.starts[hash/64] |= 1 << (hash % 64)
}

// find returns the first and longest spelling that applies, or "". It passes over digests.
func (x *index) find(text string, from int, applies func(s spelling, at int) bool) (at int, found string) {
	for at = from; x.starts != nil && at+shortest <= len(text); at++ {
		if text[at] == 's' && text[at+1] == 'h' && IsDigest(text[at:min(len(text), at+digestLength)]) {
			at += digestLength - 1
			continue
		}
		if hash := hashStart(text[at:]); x.starts[hash/64]&(1<<(hash%64)) == 0 {
			continue
		}
		for _, s := range x.byStart[text[at:at+shortest]] {
			if strings.HasPrefix(text[at:], s.text) && applies(s, at) {
				return at, s.text
			}
		}
	}
	return 0, ""
}

func isLetterOrDigit(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// escapeBefore matches an escape, or a terminal's colour, that ends in a letter or a digit.
var escapeBefore = regexp.MustCompile(`(\\[nrt]|\\u[0-9a-f]{4}|%[0-9A-Fa-f]{2}|\[[\d;]*m)$`)

// standsAlone reports whether a part of the text is no piece of a longer word.
func standsAlone(text string, at, length int) bool {
	begins := at == 0 || !isLetterOrDigit(text[at-1]) || escapeBefore.MatchString(text[max(0, at-8):at])
	return begins && (at+length == len(text) || !isLetterOrDigit(text[at+length]))
}

var restOfFrame = regexp.MustCompile(`^[\w./@+!-]*(\.go:\d|\.\(\*?\w|\.\w+\((0x|\{|\)|\.\.\.))`)

// inStackFrame reports whether a word is in the path of a Go file or function, by which a finding gets its line.
func inStackFrame(text string, at int) bool {
	return restOfFrame.MatchString(text[at:min(len(text), at+300)])
}
