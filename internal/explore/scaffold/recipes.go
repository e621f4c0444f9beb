package scaffold

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// recipes is what a project's Dockerfiles, Makefiles and release configs say of its programs.
type recipes struct {
	// outputs has the names under which each main package is built, by its folder. A name may be empty.
	outputs     map[string][]string
	dockerfiles []dockerfile
}

type dockerfile struct {
	file string
	// entryPoint and command are those of its last stage, and builds are the main packages that it compiles.
	entryPoint, command []string
	builds              []string
}

// program is the name of the one that it starts.
func (d dockerfile) program() string {
	if words := slices.Concat(d.entryPoint, d.command); len(words) > 0 {
		return path.Base(words[0])
	}
	return ""
}

// arguments returns those that the image adds to a container's own.
func (d dockerfile) arguments(c corev1.Container) []string {
	words := d.entryPoint
	if len(c.Args) == 0 {
		words = slices.Concat(words, d.command)
	}
	if len(c.Command) > 0 || len(words) == 0 {
		return nil
	}
	return words[1:]
}

var (
	dockerfileName = regexp.MustCompile(`(?i)(docker|container)file`)
	scriptName     = regexp.MustCompile(`(?i)^(GNU)?makefile|\.(mk|sh)$|^(justfile|taskfile\.ya?ml)$`)
	releaseName    = regexp.MustCompile(`^\.?(goreleaser|ko)\.ya?ml$`)
	instruction    = regexp.MustCompile(`(?m)^\s*(FROM|ENTRYPOINT|CMD)\s+(.*)`)
	outputFlag     = regexp.MustCompile(`\s-o[ =]+"?([^\s"]+)`)
)

func readRecipes(code *goCode, mains []string) recipes {
	r := recipes{outputs: map[string][]string{}}
	for _, file := range code.files {
		switch name := path.Base(file); {
		case areaOf(file) != inProduct:
		case dockerfileName.MatchString(name):
			d := lastStageOf(code.text(file))
			d.file, d.builds = file, r.readCommands(file, code.text(file), mains)
			r.dockerfiles = append(r.dockerfiles, d)
		case scriptName.MatchString(name):
			r.readCommands(file, code.text(file), mains)
		case releaseName.MatchString(name):
			r.readRelease(file, code.text(file))
		}
	}
	return r
}

func lastStageOf(text string) (d dockerfile) {
	for _, m := range instruction.FindAllStringSubmatch(text, -1) {
		var words []string
		if json.Unmarshal([]byte(m[2]), &words) != nil { // Only a shell could tell the arguments of the other form.
			program, _, _ := strings.Cut(m[2], " ")
			words = []string{program}
		}
		switch m[1] {
		case "FROM":
			d = dockerfile{}
		case "ENTRYPOINT":
			d.entryPoint = words
		case "CMD":
			d.command = words
		}
	}
	return d
}

// readCommands notes each line that builds a main package, and returns those.
func (r recipes) readCommands(file, text string, mains []string) (built []string) {
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") || !strings.Contains(strings.ToLower(line), "build") {
			continue
		}
		output := ""
		if m := outputFlag.FindStringSubmatch(line); m != nil {
			output, line = path.Base(m[1]), strings.Replace(line, m[0], " ", 1)
		}
		for _, word := range strings.Fields(line) {
			word = strings.Trim(word, `"';`)
			if strings.HasSuffix(word, ".go") {
				word = path.Dir(word)
			} else if !strings.Contains(word, "/") && (word != "." || !strings.Contains(line, "go build") && output == "") {
				continue // The dot of a docker build is no package.
			}
			// A path starts at the recipe, or at the root if that is the build's context.
			starts := []string{path.Join(path.Dir(file), word), path.Clean(word)}
			if at := slices.IndexFunc(starts, func(dir string) bool { return slices.Contains(mains, dir) }); at >= 0 {
				r.outputs[starts[at]], built = append(r.outputs[starts[at]], output), append(built, starts[at])
			}
		}
	}
	return built
}

// readRelease reads a config of GoReleaser or ko.
func (r recipes) readRelease(file, text string) {
	var release struct {
		Builds []struct{ ID, Dir, Main, Binary string }
	}
	_ = yaml.Unmarshal([]byte(text), &release) // One that is broken names no program.
	for _, build := range release.Builds {
		dir := path.Join(path.Dir(file), build.Dir, build.Main)
		if strings.HasSuffix(dir, ".go") {
			dir = path.Dir(dir)
		}
		r.outputs[dir] = append(r.outputs[dir], path.Base(cmp.Or(build.Binary, build.ID)))
	}
}

// dockerfileOf returns the one whose path has the image's name, or else the project's plain one.
func (r recipes) dockerfileOf(image string) dockerfile {
	for _, d := range r.dockerfiles {
		if slices.Contains(strings.FieldsFunc(d.file, func(c rune) bool { return c == '/' || c == '.' }), image) {
			return d
		}
	}
	for _, d := range r.dockerfiles {
		if slices.Contains([]string{"Dockerfile", "Containerfile", "build/Dockerfile"}, d.file) {
			return d
		}
	}
	return dockerfile{}
}
