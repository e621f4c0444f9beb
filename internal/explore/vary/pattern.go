package vary

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
)

// matches returns texts that are likely to have the pattern and the length of s.
func (s *schema) matches() []any {
	if s.Pattern == "" && count(s.MinLength) <= 1 && (s.MaxLength == nil || *s.MaxLength >= int64(len("example"))) {
		return nil
	}
	pattern, err := syntax.Parse(cmp.Or(s.Pattern, "[a-z]+"), syntax.Perl)
	if err != nil {
		return nil
	}
	var texts []any
	least := min(count(s.MinLength), 1024)
	for _, repeats := range []int{1, 0, least} {
		for choice := range 3 {
			var out strings.Builder
			m := matcher{&out, choice, repeats}
			m.write(pattern)
			// A pattern without $ lets any text follow.
			if text := out.String() + strings.Repeat("a", max(0, least-out.Len())); text != "" && !slices.Contains(texts, any(text)) {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// matcher writes one text that a regular expression matches.
type matcher struct {
	out *strings.Builder
	// choice picks among alternatives, and repeats is how often a loop runs.
	choice, repeats int
}

func (m matcher) write(re *syntax.Regexp) {
	times := 1
	switch re.Op {
	case syntax.OpLiteral:
		m.out.WriteString(string(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		m.out.WriteByte(byte('a' + m.choice))
	case syntax.OpCharClass:
		m.writeOneOf(re.Rune)
	case syntax.OpAlternate:
		m.write(re.Sub[m.choice%len(re.Sub)])
		return
	case syntax.OpQuest:
		times = min(1, m.repeats)
	case syntax.OpStar:
		times = m.repeats
	case syntax.OpPlus:
		times = max(1, m.repeats)
	case syntax.OpRepeat:
		times = max(re.Min, m.repeats)
		if re.Max >= 0 {
			times = min(times, re.Max)
		}
	}
	if times > 1 {
		m.repeats = 1 // Loops within loops would multiply.
	}
	for range times {
		for _, part := range re.Sub {
			m.write(part)
		}
	}
}

// writeOneOf picks from pairs of lowest and highest characters, ordinary ones first.
func (m matcher) writeOneOf(ranges []rune) {
	var allowed []rune
	for _, r := range "abc123ABCdefghijklmnopqrstuvwxyz4567890DEFGHIJKLMNOPQRSTUVWXYZ-._" {
		for pair := range slices.Chunk(ranges, 2) {
			if pair[0] <= r && r <= pair[1] {
				allowed = append(allowed, r)
			}
		}
	}
	if len(allowed) == 0 {
		allowed = ranges
	}
	if len(allowed) > 0 {
		m.out.WriteRune(allowed[m.choice%len(allowed)])
	}
}
