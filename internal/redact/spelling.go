package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// shortest is the length below which a value, such as "true" or "5432", turns up by chance.
	shortest = 6
	// longWord is the length from which even plain words do not.
	longWord = 12
	// longFile is the length from which a value is mostly found by its lines.
	longFile = 4 << 10
)

// common are words that Kubernetes, the stores or Go say by themselves.
var common = strings.Fields(`active available cluster complete default disable disabled enabled failed goroutine kubernetes
	localhost opaque operator password pending postgres postgresql prefer progressing require running runtime secret succeeded 127.0.0.1 0.0.0.0`)

func isCommon(value string) bool {
	return len(value) < shortest || slices.Contains(common, strings.ToLower(value))
}

var (
	words         = regexp.MustCompile(`^(?:(?:[A-Z]?[a-z]{1,11}|[A-Z]{1,12})?\d{0,10}(?:[-_./:@=,\s]+|$))*$`)
	unpronounced  = regexp.MustCompile(`(?i)[b-df-hj-np-tv-xz]{6}`)
	assignedValue = regexp.MustCompile(`(?m)[=:]\s*["']?([^\s"',;&]+)["']?\s*(?:[,;&}]|$)`)
)

// isWords reports whether a value is made of words and numbers, as a name, a host
// or a setting is, and so may well occur without having been copied.
func isWords(value string) bool { return words.MatchString(value) && !unpronounced.MatchString(value) }

// Decoded returns what a value in a Secret's data stands for. One that is not in base64 stands for itself.
func Decoded(stored string) string {
	data, err := base64.StdEncoding.DecodeString(stored)
	if err != nil {
		return stored
	}
	return string(data)
}

// partsOf returns what a program may take out of a value, or print apart: its
// lines, and the passwords and keys in a URL or a config file.
func partsOf(value string) (lines, passwords []string) {
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line != value && len(line) >= longWord && !strings.HasPrefix(line, "-----") {
			lines = append(lines, line)
		}
	}
	if len(value) > longWord {
		for _, match := range assignedValue.FindAllStringSubmatch(value, -1) {
			if len(match[1]) >= longWord && !isWords(match[1]) && !strings.HasPrefix(match[1], "//") {
				lines = append(lines, match[1])
			}
		}
	}
	for _, pattern := range secretTexts[:3] {
		for _, match := range pattern.FindAllStringSubmatch(value, -1) {
			passwords = append(passwords, match[1])
			if unescaped, err := url.PathUnescape(match[1]); err == nil && unescaped != match[1] {
				passwords = append(passwords, unescaped)
			}
		}
	}
	return lines, passwords
}

// escapings returns the value, and what JSON, Go, URLs, SQL, shells and HTML make of it.
func escapings(value string) []string {
	inJSON := jsonEscaped(value, false)
	if len(value) > longFile {
		return []string{value, inJSON}
	}
	all := []string{
		value, inJSON, jsonEscaped(value, true), asciiEscaped(inJSON), strings.ReplaceAll(inJSON, "/", `\/`), unquoted(strconv.Quote(value)),
		url.QueryEscape(value), url.PathEscape(value), strings.ReplaceAll(url.QueryEscape(value), "+", "%20"), url.User(value).String(),
		strings.ReplaceAll(value, "'", "''"), strings.ReplaceAll(value, "'", `'\''`), strings.ReplaceAll(value, "'", `\'`), html.EscapeString(value),
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// inJSON returns the texts, and what they are inside a JSON string, and inside two.
func inJSON(texts []string) []string {
	for range 2 {
		for _, text := range texts {
			texts = append(texts, jsonEscaped(text, false), jsonEscaped(text, true))
		}
		slices.Sort(texts)
		texts = slices.Compact(texts)
	}
	return texts
}

// encodings returns the value in base64, in hex, and as Go prints bytes.
func encodings(value string) []string {
	data := []byte(value)
	all := []string{base64.StdEncoding.EncodeToString(data), base64.URLEncoding.EncodeToString(data), hex.EncodeToString(data)}
	if len(data) <= longValue {
		all = append(all, strings.ToUpper(all[2]), strings.Trim(fmt.Sprintf("%d", data), "[]"))
	}
	// Within a longer text in base64, such as "user:password", it begins at one of three offsets.
	for offset := range 3 {
		whole := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), data...))
		own := whole[(offset*8+5)/6 : (offset+len(data))*8/6]
		all = append(all, own, strings.NewReplacer("+", "-", "/", "_").Replace(own))
	}
	return all
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

func jsonEscaped(text string, forHTML bool) string {
	if !utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(forHTML)
	_ = encoder.Encode(text) // Any string can be.
	return unquoted(strings.TrimSuffix(out.String(), "\n"))
}

func asciiEscaped(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r < utf8.RuneSelf {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
