package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/redact"
)

// quietFlags are kubebuilder's, old and new, with the values that let several copies
// of a manager run side by side.
var quietFlags = [][2]string{
	{"leader-elect", "false"}, {"enable-leader-election", "false"},
	{"metrics-bind-address", "0"}, {"metrics-addr", "0"}, {"health-probe-bind-address", "0"},
}

// program is a deployment on its way into the config.
type program struct {
	*project
	*deployment
	// name is "manager" or "webhook".
	name    string
	defined definitions

	command []string
	env     map[string]string
	mounts  []*mount
	secrets []secretValue
	known   redact.Known
	// free has the variable that stands for each port that the program can be told.
	free map[int32]string
	// closed are the ports that a flag turns off.
	closed []int32
}

func (p *project) writeOperator() {
	operator, webhooks := p.readDeployments()
	p.line("operator:")
	p.newProgram("manager", operator).write("  ")
	if webhooks != nil {
		p.line("programs:\n  - name: webhook")
		p.newProgram("webhook", webhooks).write("    ")
	}
}

func (p *project) newProgram(name string, d *deployment) *program {
	g := &program{project: p, deployment: d, name: name, env: map[string]string{}, free: map[int32]string{}}
	g.defined = p.readDefinitions(name, d.container.Command)
	g.readSecrets()
	g.readMounts()
	g.readEnv()
	g.readCommand()
	g.readWebhookPort()
	g.nameWhatIsLeft()
	return g
}

var interpreter = regexp.MustCompile(`^(python[\d.]*|kopf|java|node|ruby|dotnet|(ba)?sh)$`)

func (g *program) readCommand() {
	words, binary := slices.Concat(g.container.Command, g.container.Args), "./bin/"+g.name
	if len(g.container.Command) > 0 {
		base := path.Base(words[0])
		if words = words[1:]; interpreter.MatchString(base) {
			if binary = g.container.Command[0]; !g.exists(binary) {
				binary = base
			}
			g.warn("the %s runs under %s; make the paths in its command those of this machine", g.name, base)
		} else if g.exists("bin/"+base) && !g.exists(binary) {
			binary = "./bin/" + base
		}
	}
	if strings.Contains(binary, "/") && !g.exists(binary) {
		g.warn("%s does not exist yet; run `make build` before `racelab explore`", binary[2:])
	}
	g.command = []string{binary}
	for len(words) > 0 {
		taken := 1
		name, isSwitch := flagName(words[0]), strings.Contains(words[0], "elect")
		if name != "" && !isSwitch && !strings.Contains(words[0], "=") && len(words) > 1 && flagName(words[1]) == "" {
			taken = 2
		}
		g.readArgument(name, words[:taken])
		words = words[taken:]
	}
	for _, flag := range quietFlags {
		if !g.defined.flags[flag[0]] {
			continue
		}
		g.command = append(g.command, "--"+flag[0]+"="+flag[1])
		if strings.HasPrefix(flag[0], "metrics") {
			g.closed = append(g.closed, g.portNamed("metrics"))
		} else if strings.HasPrefix(flag[0], "health") {
			g.closed = append(g.closed, g.probedPorts()...)
		}
	}
}

func (g *program) exists(file string) bool {
	if !filepath.IsAbs(file) {
		file = filepath.Join(g.dir, file)
	}
	_, err := os.Stat(file)
	return err == nil
}

// flagName returns "" for an argument that is no flag.
func flagName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

// readArgument takes one word, or a flag and its value.
func (g *program) readArgument(name string, words []string) {
	start, value := "", words[len(words)-1]
	if flag, rest, isJoined := strings.Cut(words[0], "="); isJoined && name != "" {
		start, value = flag+"=", rest
	}
	g.defined.flags[name] = true
	if g.leaks("argument "+cmp.Or(name, fmt.Sprint("after ", g.command[len(g.command)-1])), g.interpolate(value)) {
		return
	}
	if slices.ContainsFunc(quietFlags, func(flag [2]string) bool { return flag[0] == name }) {
		_, port := splitAddress(g.interpolate(value))
		g.closed = append(g.closed, port)
	} else if carried, ok := g.carry(name, g.interpolate(value)); ok {
		g.command = append(append(g.command, words[:len(words)-1]...), start+carried)
	} else {
		g.warn("the %s also gets %s, which names a volume that the manifests do not fill; if it needs that, add both", g.name, g.known.InText(strings.Join(words, " ")))
	}
}

var (
	address   = regexp.MustCompile(`^((?:0\.0\.0\.0|127\.0\.0\.1|localhost|\[::\])?:)?(\d{2,5})$`)
	namesPort = regexp.MustCompile(`(?i)port|addr|listen|bind`)
)

func splitAddress(value string) (host string, port int32) {
	m := address.FindStringSubmatch(value)
	if m == nil {
		return "", 0
	}
	number, _ := strconv.ParseInt(m[2], 10, 32) // It has at most five digits.
	return m[1], int32(number)
}

// carry returns what a flag's or a variable's value is in a lab, if it has one there.
func (g *program) carry(name, value string) (string, bool) {
	host, port := splitAddress(value)
	switch at := slices.IndexFunc(g.secrets, func(s secretValue) bool { return s.use == value }); {
	case at >= 0: // Its value may be a port, the namespace, or a path that leads elsewhere in a lab.
		return g.carrySecret(name, g.secrets[at])
	case port != 0 && namesPort.MatchString(name) && (slices.Contains(g.ports(), port) || host == ":" || host == "0.0.0.0:"):
		if variable := g.freePort(port); variable != "" {
			return host + variable, true
		}
	case value != "" && g.Unstructured != nil && value == g.GetNamespace() && strings.Contains(strings.ToLower(name), "namespace"):
		return manifests.RunNamespace, true
	}
	return g.relocate(value)
}

// carrySecret is carry for a value that must not be spelt out.
func (g *program) carrySecret(name string, secret secretValue) (string, bool) {
	if secretUse.MatchString(secret.value) {
		return secret.use, true
	}
	carried, ok := g.carry(name, secret.value)
	if start, found := strings.CutSuffix(carried, secret.value); found {
		return start + secret.use, ok
	}
	if _, port := splitAddress(secret.value); port != 0 || carried == manifests.RunNamespace {
		return carried, ok
	}
	return secret.use, ok
}

// freePort returns "" once the variables are used up.
func (g *program) freePort(port int32) string {
	if g.free[port] == "" && g.portsTaken < 9 {
		g.portsTaken++
		g.free[port] = fmt.Sprintf("${PORT_%d}", g.portsTaken)
	}
	return g.free[port]
}

func (g *program) readWebhookPort() {
	switch port := g.webhookPort; {
	case port == 0:
		if g.defined.canDisableWebhooks && !slices.ContainsFunc(g.objects, manifests.Object.HasWebhooks) {
			g.env["ENABLE_WEBHOOKS"] = "false"
		}
	case g.free[port] != "":
	case g.defined.flags["webhook-port"] && g.freePort(port) != "":
		g.command = append(g.command, "--webhook-port="+g.free[port])
	default:
		g.warn("the webhooks use port %d, so plans run one at a time where they get no network namespace; give the %s a flag for the port, and set its webhookPort", port, g.name)
	}
}

func (g *program) nameWhatIsLeft() {
	var fixed []string
	for _, port := range g.ports() {
		if g.free[port] == "" && port != g.webhookPort && !slices.Contains(g.closed, port) {
			fixed = append(fixed, fmt.Sprint(port))
		}
	}
	if fixed != nil {
		g.warn("no argument sets the %s's port %s, so plans may run one at a time; pass it ${PORT_9} and so on, or set container: true",
			g.name, strings.Join(fixed, " or "))
	} else if g.closed == nil && len(g.free) == 0 && !g.defined.flags["leader-elect"] {
		g.warn("found no flag that turns off the %s's leader election, metrics or probes; if it listens on fixed ports, plans may run one at a time", g.name)
	}
	for _, c := range slices.Concat(g.pod.InitContainers, g.pod.Containers) {
		if c.Name != g.container.Name && !isProxy(c) {
			g.warn("the container %s beside the %s is not run; if that needs it, add it under programs", c.Name, g.name)
		}
	}
	if g.account == "" && g.pod.ServiceAccountName != "" {
		g.warn("the manifests lack the ServiceAccount %s, so the %s runs as an administrator", g.pod.ServiceAccountName, g.name)
	}
	g.nameMountsLeft()
}

func (g *program) write(indent string) {
	line := func(format string, args ...any) { g.line(indent+format, args...) }
	line("command:")
	for _, word := range g.command {
		line("  - %s", quote(word))
	}
	if g.account != "" {
		line("serviceAccount: %s", quote(g.account))
	}
	if port := g.webhookPort; port != 0 && (g.free[port] != "" || port != defaultWebhookPort || g.name != "manager") {
		line("webhookPort: %s", cmp.Or(g.free[port], fmt.Sprint(port)))
	}
	if len(g.env) > 0 {
		line("env:")
	}
	for _, name := range slices.Sorted(maps.Keys(g.env)) {
		line("  %s: %q", quote(name), g.env[name])
	}
	if files := g.files(); len(files) > 0 {
		line("files:")
		for _, file := range files {
			line("  - {%s}", file)
		}
	}
}

var plainWord = regexp.MustCompile(`^(--?)?[a-zA-Z_./][\w./=-]*$`)

// quote leaves a word bare if YAML reads it the same anywhere.
func quote(word string) string {
	if plainWord.MatchString(word) && !strings.EqualFold(word, "null") {
		return word
	}
	return strconv.Quote(word)
}
