package state

import (
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/memo"
)

// What stands in the place of a text that varies.
const (
	// varies is a whole value or, in a line, one word.
	varies = "<varies>"
	// wordsVary is any number of words.
	wordsVary = "<words vary>"
	// shuffled precedes the sorted words of a text.
	shuffled = "<in any order> "
)

const (
	pemBlock = `-----BEGIN [^-\n]+-----(?s:.*?)-----END [^-\n]+-----`
	symbol   = `<[\pL][^<>\n]*>`
)

var (
	// line takes a certificate for one, since some of its lines agree between runs by chance.
	line = regexp.MustCompile(`(?:` + pemBlock + `|[^\n])+`)
	// token keeps together what has parts that agree by chance: digests, UUIDs, times,
	// base64, and numbers such as addresses.
	token = regexp.MustCompile(pemBlock + `|` + symbol + `|sha256:[0-9a-f]+|` + uuid.String() + `|` + timestamp.String() +
		`|[A-Za-z0-9+/]{40,}=*|\d+(?:[.:_/T-]\d+)+[\pL\pN]*|[\pL\pN]+|\s+|.`)
	wildcard = regexp.MustCompile(varies + `|` + wordsVary)
	// longWord is unlikely to be the same in two random texts.
	longWord = regexp.MustCompile(`[\pL\pN]{2}`)
)

// LineMask hides the words that vary in the lines of a field that fit Line, but for Except.
type LineMask struct {
	Identity
	Path string `json:"path"`
	// Line has <varies> for a word, and <words vary> for several.
	Line   string   `json:"line"`
	Except []string `json:"except,omitempty"`
}

func (m LineMask) equal(other LineMask) bool {
	return m.Identity == other.Identity && m.Path == other.Path && m.Line == other.Line && slices.Equal(m.Except, other.Except)
}

var compileLine = memo.Of(func(pattern []byte) *regexp.Regexp {
	source := strings.NewReplacer(varies, `((?:`+pemBlock+`|`+symbol+`|\S)+?)`, wordsVary, `((?s:.+))`).
		Replace(regexp.QuoteMeta(strings.ToValidUTF8(string(pattern), "\uFFFD")))
	return regexp.MustCompile(`^` + source + `$`)
})

// match returns the words that the mask hides in a line, or nil. None of them is empty, or mere quotes.
func (m LineMask) match(text string) []string {
	found := compileLine([]byte(m.Line)).FindStringSubmatch(text)
	if len(found) < 2 || slices.Contains(m.Except, text) || slices.ContainsFunc(found[1:], func(word string) bool { return !words.MatchString(word) }) {
		return nil
	}
	return found[1:]
}

// hide masks a value, and calls hidden with the words that it takes out of each line.
func (m LineMask) hide(value string, hidden func([]string)) string {
	content, isText := unquote(value)
	if !isText {
		return value
	}
	return `"` + line.ReplaceAllStringFunc(content, func(text string) string {
		found := m.match(text)
		if found == nil {
			return text
		}
		hidden(found)
		return m.Line
	}) + `"`
}

// unquote returns the content of a field's value, if that is a text.
func unquote(value string) (string, bool) {
	if len(value) < 2 || value[0] != '"' {
		return "", false
	}
	return value[1 : len(value)-1], true
}

// learnLines compares runs[r], the values that run r has at one path. It returns
// masks without a place, and none if there is nothing to keep round what varies.
func learnLines(runs [][]string) []LineMask {
	own := make([][]string, len(runs))
	for r, values := range runs {
		for _, value := range values {
			content, isText := unquote(value)
			if !isText {
				return nil
			}
			own[r] = append(own[r], line.FindAllString(content, -1)...)
		}
		slices.Sort(own[r])
	}
	constant := takeCommon(own)
	if slices.ContainsFunc(own, func(lines []string) bool { return len(lines) != len(own[0]) }) {
		return nil
	}
	var masks []LineMask
	for i := range own[0] {
		versions := column(own, i)
		mask := LineMask{Line: patternOf(versions)}
		isAll := len(constant) == 0 && len(own[0]) == 1 && !words.MatchString(wildcard.ReplaceAllString(mask.Line, ""))
		if isAll || areAlike(versions, shuffle) || slices.ContainsFunc(versions, func(text string) bool { return mask.match(text) == nil }) {
			continue
		}
		for _, text := range constant {
			if mask.match(text) != nil {
				mask.Except = append(mask.Except, text)
			}
		}
		masks = append(masks, mask)
	}
	return masks
}

// takeCommon moves the texts that all the lists have out of them.
func takeCommon(lists [][]string) (common []string) {
	for _, text := range slices.Clone(lists[0]) {
		if slices.ContainsFunc(lists, func(list []string) bool { return !slices.Contains(list, text) }) {
			continue
		}
		common = append(common, text)
		for r, list := range lists {
			at := slices.Index(list, text)
			lists[r] = slices.Delete(list, at, at+1)
		}
	}
	return common
}

func column(rows [][]string, i int) []string {
	var cells []string
	for _, row := range rows {
		cells = append(cells, row[i])
	}
	return cells
}

// areAlike reports whether the texts all have the same form.
func areAlike(texts []string, form func(string) string) bool {
	first := form(texts[0])
	return !slices.ContainsFunc(texts[1:], func(text string) bool { return form(text) != first })
}

func verbatim(text string) string { return text }

// patternOf returns what the versions of a line have in common.
func patternOf(versions []string) string {
	var rows [][]string
	for _, text := range versions {
		rows = append(rows, chunks(text))
	}
	if slices.ContainsFunc(rows, func(row []string) bool { return len(row) != len(rows[0]) }) {
		before, after := commonEnds(rows)
		return before + wordsVary + after
	}
	var pattern strings.Builder
	for i := range rows[0] {
		pattern.WriteString(patternOfChunk(column(rows, i)))
	}
	return pattern.String()
}

// chunks cuts a line before and after each stretch of white space.
func chunks(text string) []string {
	var parts []string
	wasSpace := true
	for _, part := range token.FindAllString(text, -1) {
		isSpace := strings.TrimSpace(part) == ""
		if isSpace || wasSpace {
			parts = append(parts, "")
		}
		parts[len(parts)-1] += part
		wasSpace = isSpace
	}
	return parts
}

func patternOfChunk(versions []string) string {
	if areAlike(versions, verbatim) {
		return versions[0]
	}
	var rows [][]string
	for _, text := range versions {
		rows = append(rows, token.FindAllString(text, -1))
	}
	// Mere punctuation may be part of a random password.
	before, after := commonEnds(rows)
	if !longWord.MatchString(before) {
		before = ""
	}
	if !longWord.MatchString(after) {
		after = ""
	}
	return before + varies + after
}

// commonEnds returns what all rows begin and end with, but leaves each a part in between.
func commonEnds(rows [][]string) (before, after string) {
	first, room := rows[0], len(slices.MinFunc(rows, func(a, b []string) int { return len(a) - len(b) }))-1
	start, end := 0, 0
	for start < room && areAlike(column(rows, start), verbatim) {
		start++
	}
	for start+end < room && !slices.ContainsFunc(rows, func(row []string) bool { return row[len(row)-1-end] != first[len(first)-1-end] }) {
		end++
	}
	return strings.Join(first[:start], ""), strings.Join(first[len(first)-end:], "")
}

// shuffle is the same for texts that have the same words.
func shuffle(text string) string {
	found := words.FindAllString(strings.TrimPrefix(text, shuffled), -1)
	slices.Sort(found)
	return shuffled + strings.Join(found, " ")
}

// excerpts drops the start that two long values share, so that a message shows where they part.
func excerpts(want, got string) (string, string) {
	const shown, lead = 200, 40
	a, b := []rune(want), []rune(got)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if max(len(a), len(b)) <= shown || same <= lead {
		return want, got
	}
	return "..." + string(a[same-lead:]), "..." + string(b[same-lead:])
}
