package redact

import (
	"regexp"
	"strings"
)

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

// DataField reports whether a Secret keeps its values under that field, and whether
// they are plain there rather than in base64.
func DataField(field string) (isData, plain bool) {
	return dataField.MatchString(field), strings.HasPrefix(strings.ToLower(field), "string")
}

// IsCopy reports whether a Secret's annotation holds a copy of the object.
func IsCopy(name, text string) bool {
	return copyAnnotation.MatchString(name) || quotedData.MatchString(text)
}

// Literals returns the values that a command gives a Secret by kubectl's flags.
func Literals(word string) []string {
	var values []string
	for _, pattern := range quotedValues[1:] {
		for _, match := range pattern.FindAllStringSubmatch(word, -1) {
			values = append(values, strings.Trim(match[1], `'"`))
		}
	}
	return values
}

// QuotedData digests the data of the Secrets that a text quotes.
func QuotedData(text string) string {
	for _, pattern := range quotedValues {
		text = ReplaceGroup(pattern, text, Digest)
	}
	var out strings.Builder
	for at := quotedData.FindStringSubmatchIndex(text); at != nil; at = quotedData.FindStringSubmatchIndex(text) {
		end := at[1] + closingBracket(text[at[1]:], at[3]-at[2])
		out.WriteString(text[:at[1]] + Digest(text[at[1]:end]))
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
			lines[i] = line[:margin] + Digest(strings.TrimSpace(content))
		} else if match := yamlData.FindStringSubmatch(line); match == nil || strings.HasPrefix(match[2], "map[") {
			indent = -1
		} else {
			indent = len(match[1])
			if inline := strings.TrimSpace(match[2]); inline != "" {
				lines[i] = strings.TrimSuffix(line, match[2]) + " " + Digest(inline)
			}
		}
	}
	return strings.Join(lines, "\n")
}
