package scaffold

import (
	"path"
	"regexp"
	"strings"
)

// snippet is text that may hold objects.
type snippet struct {
	file, text string
	// isWhole tells that it is all of the file, unchanged.
	isWhole bool
}

// longestSample keeps installations and dumps from being parsed.
const longestSample = 64 << 10

var (
	// meantToFail matches the name of what a test expects to be refused, or compares with.
	meantToFail = regexp.MustCompile(`(?i)invalid|(\b|_)(bad|broken|errors?|assert|expected|golden)(\b|_)`)
	pageName    = regexp.MustCompile(`(?i)\.mdx?$`)
)

// findSnippets looks in manifests, in the code blocks of pages, and in the strings of end-to-end tests.
func (t tree) findSnippets() (all []snippet) {
	for _, file := range t.files {
		var texts []string
		isManifest := manifestName.MatchString(file)
		switch {
		case meantToFail.MatchString(path.Base(file)) || kustomizationName.MatchString(path.Base(file)) || t.isTemplate(file):
		case isManifest:
			texts = []string{t.text(file)}
		case pageName.MatchString(file):
			texts = codeBlocks(t.text(file))
		case goFile.MatchString(file) && areaOf(file) == inTests:
			for _, literal := range literalsIn(t.text(file)) {
				texts = append(texts, fillIn(literal))
			}
		}
		for _, text := range texts {
			if len(text) <= longestSample && strings.Contains(text, "apiVersion") {
				all = append(all, snippet{file, text, isManifest})
			}
		}
	}
	return all
}

var hereDocument = regexp.MustCompile(`(?ms)<<-? *["']?EOF["']?[^\n]*\n(.*?)^EOF`)

// codeBlocks returns the fenced blocks of a Markdown page. Of one that feeds kubectl, it returns the input.
func codeBlocks(page string) (blocks []string) {
	var block *strings.Builder
	var indent string
	for line := range strings.Lines(page) {
		trimmed := strings.TrimLeft(line, " \t")
		switch isFence := strings.HasPrefix(trimmed, "```") || strings.HasPrefix(trimmed, "~~~"); {
		case isFence && block == nil:
			block, indent = &strings.Builder{}, strings.TrimSuffix(line, trimmed)
		case isFence:
			inputs := hereDocument.FindAllStringSubmatch(block.String(), -1)
			for _, input := range inputs {
				blocks = append(blocks, input[1])
			}
			if inputs == nil {
				blocks = append(blocks, block.String())
			}
			block = nil
		case block != nil:
			block.WriteString(strings.TrimPrefix(line, indent))
		}
	}
	return blocks
}

var (
	templateNamespace = regexp.MustCompile(`(?m)^ *namespace: *"?\{\{[^{}]*\}\}"? *\n`)
	templateName      = regexp.MustCompile(`\{\{ *\.(\w+Name) *\}\}`)
)

// fillIn gives each name in a test's template a value of its own, and leaves the namespace to the run.
// It returns "" if other values are missing.
func fillIn(template string) string {
	text := templateName.ReplaceAllStringFunc(templateNamespace.ReplaceAllString(template, ""), func(action string) string {
		return strings.ToLower(templateName.FindStringSubmatch(action)[1])
	})
	if strings.Contains(text, "{{") || strings.Contains(text, "%s") {
		return ""
	}
	return text
}
