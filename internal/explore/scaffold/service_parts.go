package scaffold

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/racelab/racelab/internal/explore/scaffold/compose"
	"github.com/racelab/racelab/internal/explore/scaffold/gosource"
)

// part is one of a service's programs.
type part struct {
	program
	// source is nil unless it is in Go.
	source *gosource.Program
	// dir is the folder that its image is built from.
	dir  string
	once bool
	// container is how Compose runs it, and image what its Dockerfile sets. Both may be empty.
	container compose.Service
	image     compose.Image
	// firstArgs and lastArgs are the flags that init adds around args.
	firstArgs, lastArgs []string
	// readyPort is empty if it is not known to listen. ownPort is the one that it has outside a run.
	readyPort, ownPort string
}

// partsOf returns the program that a container runs, after those that its script runs first.
func (s *service) partsOf(c compose.Service) (parts []*part) {
	image, dir := s.imageOf(c), "."
	if c.Build != nil {
		dir = path.Clean(c.Build.Context)
	}
	env := compose.Environment{}
	maps.Copy(env, image.Environment)
	maps.Copy(env, c.Environment)
	commands, mains := commandsIn(c.CommandIn(image), env), s.mainsOf(c, dir)
	for i, words := range commands {
		g := &part{program: program{name: c.Name}, dir: dir, container: c, image: image, once: i < len(commands)-1}
		g.main, g.args = s.goCommand(words, mains, c, !g.once)
		if g.main != "" {
			g.source = s.source(g.main)
		} else if mains == nil && (!g.once || isMigration.MatchString(strings.Join(words, " "))) {
			g.command = s.localCommand(words, dir)
		}
		if g.once {
			g.name = strings.TrimPrefix(c.Name+"-setup", "-")
		}
		g.once = g.once || isMigration.MatchString(g.main+" "+strings.Join(firstWords(slices.Concat(g.command, g.args)), " "))
		if g.main != "" || g.command != nil {
			parts = append(parts, g)
		}
	}
	return parts
}

// firstWords returns those before any flag.
func firstWords(words []string) []string {
	if at := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }); at >= 0 {
		return words[:at]
	}
	return words
}

var (
	shell   = regexp.MustCompile(`^(ba|a|da)?sh$`)
	wrapper = regexp.MustCompile(`^(exec|tini|dumb-init|--|wait-for.*|.*entrypoint.*\.sh|[\w.-]+:\d+)$`)
)

// commandsIn returns those of a shell's script, or else the words themselves, without what only waits or hands over. There is at least one.
func commandsIn(words []string, env compose.Environment) (commands [][]string) {
	if len(words) < 3 || !shell.MatchString(path.Base(words[0])) || !strings.HasSuffix(words[1], "c") {
		if at := slices.Index(words, "--"); at > 0 && wrapper.MatchString(path.Base(words[0])) {
			words = words[at:]
		}
		for len(words) > 0 && wrapper.MatchString(path.Base(words[0])) {
			words = words[1:]
		}
		return [][]string{words}
	}
	for _, line := range regexp.MustCompile(`&&|;|\n`).Split(strings.ReplaceAll(compose.Expand(words[2], env), "\\\n", " "), -1) {
		if inner, err := shellwords.Parse(line); err == nil && len(inner) > 0 {
			commands = append(commands, commandsIn(inner, env)...)
		}
	}
	if commands == nil {
		return [][]string{nil}
	}
	return commands
}

var compilesGo = regexp.MustCompile(`(?i)golang|\bgo (build|run|install)\b`)

// mainsOf returns the main packages that a container may run.
func (s *service) mainsOf(c compose.Service, dir string) []string {
	recipe := ""
	if c.Build != nil {
		recipe = s.text(dockerfilePath(c.Build))
	}
	if recipe != "" && !compilesGo.MatchString(recipe) && hasRuntime.MatchString(imageName(s.imageOf(c).From)) {
		return nil
	}
	var mains []string
	for _, main := range s.code.mains() {
		if _, isInModule := s.code.moduleOf(main); isInModule && (dir == "." || strings.HasPrefix(main+"/", dir+"/")) {
			mains = append(mains, main)
		}
	}
	return mains
}

var hasRuntime = regexp.MustCompile(`python|node|ruby|jdk|jre|temurin|php|nginx|aspnet|bun|deno|elixir`)

// goCommand returns the main package that a command starts, and its arguments. If the command is
// a container's last, and names none, other clues count.
func (s *service) goCommand(words, mains []string, c compose.Service, isLast bool) (main string, args []string) {
	if len(words) > 2 && words[0] == "go" && words[1] == "run" {
		for i, word := range words[2:] {
			target := path.Clean(word)
			if strings.HasSuffix(word, ".go") {
				target = path.Dir(word)
			}
			if at := slices.IndexFunc(mains, func(dir string) bool {
				return dir == target || c.Build != nil && dir == path.Join(c.Build.Context, target)
			}); at >= 0 {
				return mains[at], words[i+3:]
			}
		}
	}
	var name string
	if len(words) > 0 {
		name = path.Base(words[0])
	}
	var built []string
	if at := slices.IndexFunc(s.recipes.dockerfiles, func(d dockerfile) bool { return c.Build != nil && d.file == dockerfilePath(c.Build) }); at >= 0 {
		built = s.recipes.dockerfiles[at].builds
	}
	isNamed := func(dir string) bool { return s.isBuiltAs(dir, name, s.recipes) }
	if !slices.ContainsFunc(mains, isNamed) && (!isLast || migrationTool.MatchString(name)) {
		s.schema.hasTool = s.schema.hasTool || migrationTool.MatchString(name)
		return "", nil
	}
	for _, clue := range []func(string) bool{
		isNamed, func(dir string) bool { return slices.Contains(built, dir) }, func(dir string) bool { return endsLike(c.Name, dir) },
	} {
		if fitting := slices.DeleteFunc(slices.Clone(mains), func(dir string) bool { return !clue(dir) }); len(fitting) > 0 {
			mains = fitting
		}
	}
	if len(words) > 0 && !launcher.MatchString(name) {
		args = words[1:]
	}
	return s.bestServer(mains), args
}

var (
	migrationTool = regexp.MustCompile(`^(migrate|goose|dbmate|atlas|tern|sql-migrate|psql)$`)
	// launcher matches a tool whose arguments are not the program's.
	launcher = regexp.MustCompile(`(?i)^(go|air|reflex|compiledaemon|fresh|gin|modd|dlv|make|task|nodemon|watchexec|(ba)?sh|.*\.sh)$`)
)

// localCommand returns a container's, with the project's files in place of the image's.
func (s *service) localCommand(words []string, dir string) []string {
	if len(words) == 0 {
		return nil
	}
	words, hasScript := slices.Clone(words), false
	for i, word := range words {
		if file := s.fileFor(word, dir); file != "" {
			words[i], hasScript = file, true
			if i == 0 {
				words[i] = "./" + file
			}
		} else if i == 0 {
			words[i] = path.Base(word)
		}
	}
	if dir != "." && !hasScript { // A program starts in the config's folder.
		return append([]string{"sh", "-c", `cd "$0" && exec "$@"`, dir}, words...)
	}
	return words
}

// fileFor returns the file in dir that has the longest end of a path in an image, or "".
func (s *service) fileFor(inImage, dir string) string {
	for rest, more := inImage, true; more; _, rest, more = strings.Cut(rest, "/") {
		if file := path.Join(dir, rest); slices.Contains(s.files, file) {
			return file
		}
	}
	return ""
}
