// Package redact puts digests in place of secrets: those that a text gives away by
// its form, and the [Known] values of Kubernetes Secrets wherever they were copied.
package redact

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const secretWords = `(?:password|passwd|token|secret|api[_-]?key|private[_-]?key|access[_-]?key|secret[_-]?key|credentials?)`

var (
	secretSuffix = regexp.MustCompile(`(?i)` + secretWords + `$`)
	// secretStatement matches SQL, or a key, whose values may be secret.
	secretStatement = regexp.MustCompile(`(?i)` + secretWords + `s?\b`)
	// Each of secretTexts captures the secret as its one group.
	secretTexts = []*regexp.Regexp{
		regexp.MustCompile(`://[^\s:/@"]*:([^\s/@"]+)@`),
		regexp.MustCompile(`(?i)\bbearer ([\w.~+/=-]{8,})`),
		regexp.MustCompile(`(?i)(?:password|passwd|token|api[_-]?key)\\?["']?(?:\s*[=:]\s*\\?["']?| ')([^\s"'\\,;&{}\[\]]+)`),
		regexp.MustCompile(`(?s)PRIVATE KEY-----(.+?)-----END`),
	}
	// hints spare most values the cost of being parsed.
	hints = []string{"passw", "token", "secret", "apikey", "accesskey", "privatekey", "_key", "-key", " key---", "credential", "bearer", "@", "stringdata"}
)

// NamesSecret reports whether a field or column holds a secret. It spares those
// that only refer to one, such as secretName.
func NamesSecret(name string) bool { return MayHoldSecret(name) && secretSuffix.MatchString(name) }

var credentialWord = regexp.MustCompile(`(?i)pass|pwd|token|secret|key|credential|licen[cs]e|auth|cookie|session|jwt|signature`)

// SuggestsCredential is a wider guess than [NamesSecret], for names that often have one:
// a Secret's keys, a step's headers, and what a step keeps of an answer.
func SuggestsCredential(name string) bool { return credentialWord.MatchString(name) }

// MentionsSecret reports whether the text has a word such as "password".
func MentionsSecret(text string) bool {
	return MayHoldSecret(text) && secretStatement.MatchString(text)
}

// MayHoldSecret is false, quickly, for most texts that [ByForm] would leave alone.
func MayHoldSecret(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) })
}

// ByForm replaces the passwords, tokens, private keys and quoted Secrets that it can
// recognise without knowing them.
func ByForm(text string) string {
	if !MayHoldSecret(text) {
		return text
	}
	if quotesSecret.MatchString(text) {
		text = QuotedData(text)
	}
	for _, pattern := range secretTexts {
		text = ReplaceGroup(pattern, text, Digest)
	}
	return text
}

// Column returns a column's value, or its digest if the name suggests a secret.
func Column(name, value string) string {
	if NamesSecret(name) {
		return Digest(value)
	}
	return value
}

// BytesAsJSON renders stored bytes for a history: a JSON object as itself, other
// text as a string, and binary data as its digest.
func BytesAsJSON(data []byte) []byte {
	text := string(data)
	switch {
	case !utf8.Valid(data):
		text = Sum(data)
	case len(data) > 0 && data[0] == '{' && json.Valid(data):
		return data
	}
	quoted, _ := json.Marshal(text) // Any string can be.
	return quoted
}

// ReplaceGroup replaces what the pattern's first group captures.
func ReplaceGroup(pattern *regexp.Regexp, text string, replace func(string) string) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		out.WriteString(text[done:at[2]] + replace(text[at[2]:at[3]]))
		done = at[3]
	}
	return out.String() + text[done:]
}

const (
	digestStart  = "sha256:"
	digestLength = len(digestStart) + 16
)

// Digest stands for a value. It is that of the value as a Secret's data holds it,
// so a copy equals its Secret, whichever rule found the copy.
func Digest(value string) string {
	if value == "" || IsDigest(value) {
		return value
	}
	return Sum([]byte(base64.StdEncoding.EncodeToString([]byte(value))))
}

// Sum is the digest of exactly these bytes.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%s%x", digestStart, sum[:8])
}

// IsDigest reports whether the whole text is one.
func IsDigest(text string) bool {
	return len(text) == digestLength && strings.HasPrefix(text, digestStart) && strings.Trim(text[len(digestStart):], "0123456789abcdef") == ""
}
