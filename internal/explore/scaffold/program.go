package scaffold

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/internal/input/manifests"
)

// program is the operator, or the server of its webhooks, as the config has it.
type program struct {
	// name is empty for the operator.
	name string
	// deployment is nil if the manifests have none.
	deployment *deployment
	// main is the folder of its Go package. If there is none, command starts it.
	main    string
	command []string
	args    []string
	env     map[string]string
}

func (p *project) findPrograms() {
	mains := p.code.mains()
	recipes := readRecipes(p.code, mains)
	operator, webhooks := p.readDeployments()
	p.programs = []program{p.newProgram("", operator, mains, recipes)}
	if webhooks != nil && p.isOwn(webhooks, operator, mains, recipes) {
		p.programs = append(p.programs, p.newProgram("webhook", webhooks, mains, recipes))
	}
}

// isOwn reports whether a Deployment runs a program of the project, and not one that a chart depends on.
func (p *project) isOwn(d, operator *deployment, mains []string, r recipes) bool {
	image := imageName(d.Container.Image)
	return image == imageName(operator.Container.Image) || path.Dir(d.Container.Image) == path.Dir(operator.Container.Image) && len(mains) == 0 ||
		slices.ContainsFunc(mains, func(dir string) bool {
			return p.isBuiltAs(dir, image, r) || endsLike(image, dir) ||
				len(d.Container.Command) > 0 && p.isBuiltAs(dir, path.Base(d.Container.Command[0]), r)
		})
}

func (p *project) newProgram(name string, d *deployment, mains []string, r recipes) program {
	g := program{name: name, deployment: d, env: map[string]string{}}
	if d != nil && len(d.Container.Command) > 0 && interpreter.MatchString(path.Base(d.Container.Command[0])) {
		g.command = p.scriptCommand(d)
		return g
	}
	main := p.pickMain(d, mains, r)
	if _, isInModule := p.code.moduleOf(main); main != "" && isInModule {
		g.main = main
	} else {
		g.command = []string{p.guessCommand(name, d)}
	}
	if main != "" && d != nil {
		if docker := r.dockerfileOf(imageName(d.Container.Image)); p.isBuiltAs(main, docker.program(), r) {
			g.args = docker.arguments(d.Container)
		}
	}
	if main != "" {
		p.addWhatTheSourceAsksFor(&g, p.code.literals(main))
	}
	return g
}

var interpreter = regexp.MustCompile(`^(python[\d.]*|kopf|java|node|ruby|dotnet)$`)

// scriptCommand is the container's, with the project's files in place of the image's.
func (p *project) scriptCommand(d *deployment) []string {
	words := slices.Clone(d.Container.Command)
	words[0] = path.Base(words[0])
	for i, word := range words {
		isMounted := slices.ContainsFunc(d.Container.VolumeMounts, func(m corev1.VolumeMount) bool {
			return strings.HasPrefix(word+"/", path.Clean(m.MountPath)+"/")
		})
		if !path.IsAbs(word) || isMounted {
			continue
		}
		if files := p.named(regexp.MustCompile("^" + regexp.QuoteMeta(path.Base(word)) + "$")); len(files) > 0 {
			words[i] = files[0]
		} else {
			p.warn("the command of the %s names %s, which the project lacks; correct it", d.Owner, word)
		}
	}
	return words
}

// guessCommand is for a program that racelab cannot build.
func (p *project) guessCommand(name string, d *deployment) string {
	if name == "" {
		name = "manager"
	}
	if d != nil && len(d.Container.Command) > 0 && !p.exists("bin/"+name) {
		name = path.Base(d.Container.Command[0])
	}
	if !p.exists("bin/" + name) {
		p.warn("found no Go main package to build, and bin/%s does not exist; build it, or correct the command", name)
	}
	return "./bin/" + name
}

var namesNamespace = regexp.MustCompile(`^[A-Z_]*NAMESPACE$`)

// addWhatTheSourceAsksFor gives a program what no manifest does. literals are those of its main package.
func (p *project) addWhatTheSourceAsksFor(g *program, literals map[string]bool) {
	if literals["ENABLE_WEBHOOKS"] && !slices.ContainsFunc(p.objects, manifests.Object.HasWebhooks) {
		g.env["ENABLE_WEBHOOKS"] = "false"
	}
	if g.deployment != nil {
		return
	}
	if literals["kubeconfig"] {
		g.args = append(g.args, "--kubeconfig=${KUBECONFIG}")
	}
	for literal := range maps.Keys(literals) {
		if namesNamespace.MatchString(literal) {
			g.env[literal] = manifests.RunNamespace
		}
	}
}

// pickMain returns the main package for which most speaks, or "" if nothing speaks for any of several.
func (p *project) pickMain(d *deployment, mains []string, r recipes) (best string) {
	if len(mains) == 1 {
		return mains[0]
	}
	var most []bool
	for _, dir := range mains {
		if clues := p.cluesFor(dir, d, r); slices.Contains(clues, true) && (most == nil || outweighs(clues, most)) {
			best, most = dir, clues
		}
	}
	return best
}

var managerName = regexp.MustCompile(`(?i)manager|controller|operator`)

// cluesFor tells what speaks for the main package in dir, the strongest first.
func (p *project) cluesFor(dir string, d *deployment, r recipes) []bool {
	var command, image, container string
	if d != nil {
		image, container = imageName(d.Container.Image), d.Container.Name
		if len(d.Container.Command) > 0 {
			command = path.Base(d.Container.Command[0])
		}
	}
	own, docker := p.code.nameOf(dir), r.dockerfileOf(image)
	isNamed := func(name string) bool { return p.isBuiltAs(dir, name, r) }
	return []bool{
		d != nil && strings.HasPrefix(d.Container.Image, "ko://") && p.code.folderOf(strings.TrimPrefix(d.Container.Image, "ko://")) == dir,
		isNamed(command) && slices.Contains(docker.builds, dir),
		isNamed(command),
		p.code.controls(dir),
		isNamed(image),
		isNamed(docker.program()),
		slices.Contains(docker.builds, dir),
		endsLike(image, dir),
		isNamed(container) || d != nil && endsLike(d.name, dir),
		managerName.MatchString(own),
		len(r.outputs[dir]) > 0,
	}
}

func (p *project) isBuiltAs(dir, name string, r recipes) bool {
	return name != "" && (name == p.code.nameOf(dir) || name == path.Base(dir) || slices.Contains(r.outputs[dir], name))
}

// endsLike reports whether a name's last words are those of a folder, as in "pools-webhook".
func endsLike(name, dir string) bool { return strings.HasSuffix("-"+name, "-"+path.Base(dir)) }

// outweighs reports whether a has the first clue in which the two differ.
func outweighs(a, b []bool) bool {
	for i := range a {
		if a[i] != b[i] {
			return a[i]
		}
	}
	return false
}

// imageName has no registry, tag or digest.
func imageName(image string) string {
	name, _, _ := strings.Cut(image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return name
}
