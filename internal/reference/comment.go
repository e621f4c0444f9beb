package reference

import (
	"fmt"
	"go/doc/comment"
	"strings"
)

// description is the part of a doc comment that is for users. Any further paragraph is for those who read the code.
type description struct {
	// summary is the first paragraph, without the Go name that it starts with.
	summary string
	// items are those of its list, each written as "label: text".
	items map[string]string
}

func (d declaration) describe() (description, error) {
	blocks := new(comment.Parser).Parse(d.doc.Text()).Content
	var first string
	if len(blocks) > 0 {
		first = oneLine(blocks[0])
	}
	summary, isNamed := strings.CutPrefix(first, d.name+" ")
	if !isNamed {
		return description{}, fmt.Errorf("%s needs a doc comment for users that starts with its name", d.name)
	}
	summary = strings.TrimPrefix(strings.TrimPrefix(summary, "is "), "are ")
	described := description{summary: strings.ToUpper(summary[:1]) + summary[1:], items: map[string]string{}}
	for _, block := range blocks {
		if list, isList := block.(*comment.List); isList {
			for _, item := range list.Items {
				label, text, _ := strings.Cut(oneLine(item.Content...), ": ")
				described.items[label] = text
			}
		}
	}
	return described, nil
}

// oneLine leaves the text as it was typed, so that its backquotes become Markdown's.
func oneLine(blocks ...comment.Block) string {
	text := new(comment.Printer).Comment(&comment.Doc{Content: blocks})
	return strings.Join(strings.Fields(string(text)), " ")
}
