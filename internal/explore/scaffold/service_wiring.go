package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/scaffold/compose"
	"github.com/racelab/racelab/internal/explore/scaffold/gosource"
	"github.com/racelab/racelab/internal/explore/scaffold/wiring"
)

// readEnvironment gives a program the variables that it has outside a run.
func (s *service) readEnvironment(g *part) (err error) {
	env := g.container.Environment
	if g.container.Name == "" {
		if env, err = compose.ReadEnv(s.text, path.Join(g.dir, ".env")); err != nil {
			return err
		}
	}
	g.env = map[string]string{}
	for name, value := range env {
		if value != "" && name != "KUBECONFIG" && name != "PATH" {
			g.env[name] = literally(value)
		}
	}
	return nil
}

var looksLikeVariable = regexp.MustCompile(`\$\{\w+\}`)

// literally keeps a config from reading a variable into a text.
func literally(text string) string { return looksLikeVariable.ReplaceAllString(text, "$$$0") }

// knob is a setting of a program, with the way to change it.
type knob struct {
	wiring.Setting
	set func(value string)
	// isGiven tells that the project sets it. The others are only read.
	isGiven, isFlag bool
}

// knobsOf returns the arguments first, since they win over the variables.
func (s *service) knobsOf(g *part) (knobs []knob) {
	for _, list := range []*[]string{&g.command, &g.args} {
		for i, word := range *list {
			(*list)[i] = literally(word)
			k := knob{wiring.Setting{Value: word}, func(value string) { (*list)[i] = value }, true, true}
			if flag, value, ok := strings.Cut(word, "="); ok && strings.HasPrefix(word, "-") {
				k.Setting, k.set = wiring.Setting{Name: flag, Value: value}, func(value string) { (*list)[i] = flag + "=" + value }
			} else if strings.HasPrefix(word, "-") {
				continue
			} else if i > 0 && strings.HasPrefix((*list)[i-1], "-") && !strings.Contains((*list)[i-1], "=") {
				k.Name = (*list)[i-1]
			}
			knobs = append(knobs, k)
		}
	}
	variable := func(name, value string, isGiven bool) {
		if !slices.ContainsFunc(knobs, func(k knob) bool { return k.Name == name }) {
			knobs = append(knobs, knob{wiring.Setting{Name: name, Value: value}, func(value string) { g.env[name] = value }, isGiven, false})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.env)) {
		variable(name, g.env[name], true)
	}
	for _, name := range slices.Sorted(maps.Keys(g.image.Environment)) {
		variable(name, g.image.Environment[name], false)
	}
	for _, read := range s.variablesReadBy(g) {
		if _, isGiven := g.env[read.Name]; read.IsRequired && !isGiven && compose.IsSecret(read.Name) {
			g.env[read.Name] = compose.MadeUpSecret(secretLength)
		}
		variable(read.Name, read.Default, false)
	}
	return append(knobs, g.unusedFlags(knobs)...)
}

// secretLength is what most keys of AES and HMAC need.
const secretLength = 32

// unusedFlags returns knobs that each add an argument.
func (g *part) unusedFlags(given []knob) (knobs []knob) {
	if g.source == nil {
		return nil
	}
	for _, flag := range g.source.Flags() {
		if slices.ContainsFunc(slices.Concat(given, knobs), func(k knob) bool { return strings.TrimLeft(k.Name, "-") == flag.Name }) {
			continue
		}
		list := &g.lastArgs
		if flag.IsGlobal {
			list = &g.firstArgs
		}
		add := func(value string) { *list = append(*list, "--"+flag.Name+"="+value) }
		knobs = append(knobs, knob{wiring.Setting{Name: flag.Name, Value: flag.Default}, add, false, true})
	}
	return knobs
}

var (
	scriptFile    = regexp.MustCompile(`\.(py|[cm]?[jt]s|rb|rs|java|kt|php|exs?|cs|prisma|properties)$`)
	readsVariable = regexp.MustCompile(`(?i:env(?:iron)?(?:\.get|\.fetch|::var)?)(?:\.|[\[(]["'])([A-Z][A-Z\d_]+)(?:["']?[\])]? *(?:,|\|\||\?\?|or) *["']?([\w:/@.+-]+))?`)
)

func (s *service) variablesReadBy(g *part) (read []gosource.Setting) {
	if g.source != nil {
		return g.source.Variables()
	}
	for _, file := range s.named(scriptFile) {
		if areaOf(file) == inProduct && (g.dir == "." || strings.HasPrefix(file, g.dir+"/")) && !strings.Contains(file, "site-packages/") {
			for _, m := range readsVariable.FindAllStringSubmatch(s.text(file), -1) {
				read = append(read, gosource.Setting{Name: m[1], Default: m[2]})
			}
		}
	}
	return read
}

// wire leads the programs to the run's stores and ports, and leaves out those that have no part in it.
func (s *service) wire() {
	knobs, usesStore := map[*part][]knob{}, map[*part]bool{}
	for _, g := range s.parts {
		g.addSubcommand()
		knobs[g] = s.knobsOf(g)
		usesStore[g] = s.pointAtStores(g, knobs[g])
	}
	if slices.ContainsFunc(s.parts, func(g *part) bool { return usesStore[g] }) {
		var idle []string
		s.parts = slices.DeleteFunc(s.parts, func(g *part) bool {
			if !usesStore[g] && g.source == nil {
				idle = append(idle, g.name)
			}
			return !usesStore[g] && g.source == nil
		})
		s.warnOfMissing(idle)
	}
	weight := func(g *part) []bool {
		return []bool{!g.once, usesStore[g], len(g.container.Ports) > 0, g.source != nil && len(g.source.Routes()) > 0}
	}
	first := 0
	for i, g := range s.parts {
		if outweighs(weight(g), weight(s.parts[first])) {
			first = i
		}
	}
	s.parts = slices.Concat(s.parts[first:first+1], s.parts[:first], s.parts[first+1:])
	ports := &portSupply{}
	for _, g := range s.parts {
		if !g.once {
			g.takePorts(knobs[g], ports, g == s.parts[0])
		}
	}
	for _, g := range s.parts {
		s.pointAtParts(knobs[g])
	}
}

var serves = regexp.MustCompile(`^(serve|server|start|run|api|http|web)$`)

// addSubcommand is for a program that has several, and whose container names none.
func (g *part) addSubcommand() {
	if g.source == nil || len(g.args) > 0 || len(g.container.CommandIn(g.image)) > 0 && !launcher.MatchString(path.Base(g.container.CommandIn(g.image)[0])) {
		return
	}
	words, wanted := g.source.Subcommands(), serves
	if g.once {
		wanted = regexp.MustCompile(`^up$`)
	}
	if at := slices.IndexFunc(words, wanted.MatchString); at >= 0 {
		g.args = []string{words[at]}
		// Only its usage tells of an operand.
		if g.source.Literal(regexp.MustCompile(`\b`+words[at]+` +[<\[]?(ADDR|HOST:PORT|LISTEN|<addr|<host:port)`)) != nil {
			g.args = append(g.args, anyAddress)
		}
	}
}

// anyAddress stands for a listener's until it gets a port.
const anyAddress = ":8080"

// pointAtStores reports whether the program uses one. A flag is added only for what no other setting supplies.
func (s *service) pointAtStores(g *part, knobs []knob) bool {
	var settings []wiring.Setting
	for _, k := range knobs {
		settings = append(settings, k.Setting)
	}
	var values, roles []string
	for i, k := range knobs {
		value := s.stores.Point(k.Setting, settings)
		if value == "" {
			continue
		}
		knobs[i].Setting = wiring.Setting{}
		if k.isGiven || !k.isFlag || !slices.Contains(roles, wiring.Role(value)) {
			k.set(value)
			values, roles = append(values, value), append(roles, wiring.Role(value))
		}
	}
	usesStore := values != nil || g.source != nil && s.usesStore(g.main)
	if usesStore && (g.source == nil || g.source.Imports(postgresDriver)) || len(s.parts) == 1 {
		for _, d := range s.stores.Defaults(values) {
			g.env[d.Name] = d.Value
		}
	}
	return usesStore
}

// portSupply hands out the variables of a run's ports, and "" when they are used up.
type portSupply struct{ taken int }

func (p *portSupply) next() string {
	if p.taken++; p.taken > 9 {
		return ""
	}
	return fmt.Sprintf("${PORT_%d}", p.taken)
}

var fixedAddress = regexp.MustCompile(`^(?:0\.0\.0\.0|127\.0\.0\.1|localhost|):(80|[3489]\d{3}|500\d+|1323|7\d{3})$`)

// takePorts gives the program the run's ports, if it has settings for them. Otherwise it keeps its own.
func (g *part) takePorts(knobs []knob, ports *portSupply, isFirst bool) {
	var exposed []string
	for _, port := range slices.Concat(g.container.Ports, g.container.Expose) {
		exposed = append(exposed, port.Target)
	}
	// Programs often share an image, or a set of variables, of which only one listens.
	mayListen := g.source == nil || g.source.Calls(listens) || len(g.source.Routes()) > 0
	if exposed == nil && (!mayListen || !isFirst && (g.source == nil || len(g.args) > 0)) {
		return
	}
	exposed = append(exposed, g.image.Exposed...)
	type candidate struct {
		knob
		wiring.Listener
	}
	var found []candidate
	for _, k := range knobs {
		if l, ok := wiring.Listens(k.Setting, exposed); ok {
			found = append(found, candidate{k, l})
		}
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return a.Rank - b.Rank })
	fixed := g.fixedPort(exposed)
	for i, c := range found {
		if i > 0 && c.Rank != wiring.Aside || c.Rank == wiring.Aside && c.Port == "" {
			continue
		}
		port := ports.next()
		if port == "" {
			break
		}
		c.set(c.At(port))
		if i == 0 && (c.Rank != wiring.Aside || fixed == "" || fixed == c.Port) {
			g.readyPort, g.ownPort = port, cmp.Or(c.Port, fixed)
		}
	}
	if g.readyPort == "" {
		g.readyPort, g.ownPort = fixed, fixed
	}
}

var portNumber = regexp.MustCompile(`^[1-9]\d*$`)

func (g *part) fixedPort(exposed []string) string {
	if g.source != nil {
		if m := g.source.Literal(fixedAddress); m != nil && (exposed == nil || slices.Contains(exposed, m[1])) {
			return m[1]
		}
	}
	if at := slices.IndexFunc(exposed, portNumber.MatchString); at >= 0 {
		return exposed[at]
	}
	return ""
}

// pointAtParts leads a program's calls to the others.
func (s *service) pointAtParts(knobs []knob) {
	for _, k := range knobs {
		for _, other := range s.parts {
			for _, host := range other.container.Hosts() {
				address := regexp.MustCompile(`(^|//)` + regexp.QuoteMeta(host+":"+other.ownPort) + `\b`)
				if other.readyPort != "" && k.isGiven && address.MatchString(k.Value) {
					k.set(address.ReplaceAllString(k.Value, "${1}127.0.0.1:"+strings.ReplaceAll(other.readyPort, "$", "$$")))
				}
			}
		}
	}
}
