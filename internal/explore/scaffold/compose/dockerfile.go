package compose

import (
	"encoding/json"
	"maps"
	"regexp"
	"strings"

	"github.com/mattn/go-shellwords"
)

// Image is what a stage of a Dockerfile sets for its containers.
type Image struct {
	// From is the image that its first stage starts from.
	From                string
	Entrypoint, Command Words
	Environment         Environment
	Exposed             []string
}

var (
	instruction  = regexp.MustCompile(`(?mi)^[ \t]*(FROM|ENTRYPOINT|CMD|ENV|EXPOSE)[ \t]+(.*\S)`)
	continuation = regexp.MustCompile(`\\[ \t]*\n([ \t]*#.*\n)*`)
	stageLine    = regexp.MustCompile(`(?i)^(?:--\S+\s+)*(\S+)(?:\s+as\s+(\S+))?`)
)

// ReadImage returns the stage named target, or else the last.
func ReadImage(dockerfile, target string) Image {
	stages, image := map[string]*Image{}, &Image{Environment: Environment{}}
	for _, m := range instruction.FindAllStringSubmatch(continuation.ReplaceAllString(dockerfile, " "), -1) {
		switch strings.ToUpper(m[1]) {
		case "FROM":
			names := stageLine.FindStringSubmatch(m[2])
			image = &Image{From: names[1], Environment: Environment{}}
			if earlier := stages[names[1]]; earlier != nil {
				*image = *earlier
				image.Environment = maps.Clone(earlier.Environment)
			}
			stages[names[2]] = image
		case "ENTRYPOINT":
			image.Entrypoint = wordsOf(m[2])
		case "CMD":
			image.Command = wordsOf(m[2])
		case "ENV":
			image.setEnv(m[2])
		case "EXPOSE":
			for _, word := range strings.Fields(Expand(m[2], image.Environment)) {
				image.Exposed = append(image.Exposed, strings.TrimSuffix(word, "/tcp"))
			}
		}
	}
	if stage := stages[target]; stage != nil && target != "" {
		return *stage
	}
	return *image
}

func wordsOf(line string) (words Words) {
	if json.Unmarshal([]byte(line), &words) != nil {
		return Words{"sh", "-c", line}
	}
	return words
}

func (i *Image) setEnv(line string) {
	words, _ := shellwords.Parse(Expand(line, i.Environment)) // A broken line sets nothing.
	if len(words) > 1 && !strings.Contains(words[0], "=") {
		words = []string{words[0] + "=" + strings.Join(words[1:], " ")}
	}
	for _, word := range words {
		if name, value, ok := strings.Cut(word, "="); ok {
			i.Environment[name] = value
		}
	}
}

// CommandIn returns what a service's container runs.
func (s Service) CommandIn(image Image) Words {
	if s.Entrypoint != nil {
		image.Entrypoint, image.Command = s.Entrypoint, nil
	}
	if s.Command != nil {
		image.Command = s.Command
	}
	return append(append(Words{}, image.Entrypoint...), image.Command...)
}
