package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/scaffold/compose"
)

var (
	missingTable = regexp.MustCompile(`relation \\?"([\w.]+)\\?" does not exist`)
	madeTwice    = regexp.MustCompile(`(relation|type|column) \\?"[\w.]+\\?".* already exists`)
	saysListens  = regexp.MustCompile(`(?i)(?:listen|serving|running|started|starting).*?(?::|port\W+)(\d{4,5})\b`)
	needsColon   = regexp.MustCompile(`listen tcp.*missing port in address`)
	hasColonMore = regexp.MustCompile(`listen tcp.*too many colons`)
	// lacksEnvFile matches a panic about one, or last words.
	lacksEnvFile = regexp.MustCompile(`(?i)(?m:^panic: .*\.env\b)|(open|load\w*|no) \S*\.env\b.*\s*$`)
	wholePort    = regexp.MustCompile(`^(?:127\.0\.0\.1)?:?(\$\{PORT_1\})$`)
	storePort    = regexp.MustCompile(`(?:127\.0\.0\.1|localhost|\[::1\]):(5432|2379)\b|\.s\.PGSQL\.(5432)`)
)

func (r serviceRun) evidence() string { return r.log + "\n" + strings.Join(r.storeErrors, "\n") }

// mend changes a guess that a run has shown to be wrong, and tells how. It returns "" if there is none.
func (s *service) mend(run serviceRun) string {
	first, evidence := s.parts[0], run.evidence()
	if run.isProof() && !slices.ContainsFunc(run.refused, answer.isFailure) {
		return ""
	}
	port, variable := announcedPort(run.log), lackingVariable(run.log)
	switch {
	case missingTable.MatchString(evidence) && first.source != nil && !slices.ContainsFunc(s.parts, func(g *part) bool { return g.once }) &&
		slices.Contains(first.source.Subcommands(), "migrate") && len(s.schema.found) == 0:
		s.addMigration(first.main, []string{"migrate"})
		return "after its subcommand migrate"
	case missingTable.MatchString(evidence) && len(s.schema.found) > 0 && !s.schema.usesFound && !s.schema.isSettled:
		s.schema.usesFound, s.schema.isSettled = true, true
		return "with the project's SQL, since the program makes no tables"
	case madeTwice.MatchString(evidence) && s.schema.usesFound && !s.schema.isSettled:
		s.schema.usesFound, s.schema.isSettled = false, true
		return "without the project's SQL, since the program makes its tables"
	case run.isProof():
	case needsColon.MatchString(evidence) && first.respellPort("127.0.0.1:$1"):
		return "with an address in place of a port"
	case hasColonMore.MatchString(evidence) && first.respellPort("$1"):
		return "with a port in place of an address"
	case run.isDeaf && port != "" && port != first.readyPort:
		first.readyPort = port
		return "on port " + port + ", which its output names"
	case run.failure != "" && !run.isDeaf && lacksEnvFile.MatchString(run.log) && create(s.path(".env"), nil) == nil:
		s.warn("the program insists on a file .env, so an empty one was made; a run needs it too")
		return "with an empty .env"
	case compose.IsSecret(variable) && first.env[variable] == "":
		for _, g := range s.parts {
			g.env[variable] = cmp.Or(g.env[variable], compose.MadeUpSecret(secretLength))
		}
		return "with a made-up " + variable
	}
	return ""
}

// respellPort reports whether it has changed the form in which the program is told its port.
func (g *part) respellPort(form string) (isChanged bool) {
	respell := func(value string) string {
		next := wholePort.ReplaceAllString(value, form)
		isChanged = isChanged || next != value
		return next
	}
	for name, value := range g.env {
		g.env[name] = respell(value)
	}
	for _, list := range [][]string{g.firstArgs, g.lastArgs} {
		for i, word := range list {
			flag, value, _ := strings.Cut(word, "=")
			list[i] = flag + "=" + respell(value)
		}
	}
	return isChanged
}

func announcedPort(log string) string {
	for _, m := range slices.Backward(saysListens.FindAllStringSubmatch(log, -1)) {
		if len(m[1]) == 4 { // A run's own ports are higher.
			return m[1]
		}
	}
	return ""
}

func lackingVariable(log string) string {
	for _, line := range complaints(log) {
		if variable := named(missingEnv, line); variable != "" {
			return variable
		}
	}
	return ""
}

// explainRun tells what went wrong, the cause if the run shows one, and what to add.
func (s *service) explainRun(run serviceRun) string {
	first, what := s.parts[0], run.failure
	var fallback cause
	switch {
	case run.isDeaf && first.readyPort != "":
		what = "the service started, and nothing listened on port " + first.readyPort
		fallback.remedy = "Under operator, give it ${PORT_1} by the variable or the flag that it reads, or name its own port:\n  readyPort: PORT"
	case run.failure == "" && run.lacksTable():
		what = "the service started, and its requests failed"
	case run.failure == "":
		what = "the service started, and never called its store"
		fallback.remedy = s.storeRemedy() + "\nOr add a request that needs the store to the workload:\n  - http: \"GET http://127.0.0.1:" + cmp.Or(first.readyPort, "PORT") + "/PATH\""
	case strings.Contains(strings.ToLower(run.log), "usage"):
		fallback = cause{"it needs other arguments", "Add under operator:\n  args: [ARGUMENT]"}
	}
	lines := []string{what}
	if run.log != "" && !strings.Contains(what, "last output") {
		lines = append(lines, "Its last output:", strings.Join(lastLines(run.log, 5), "\n"))
	}
	found := cmp.Or(s.causeOfRun(run), fallback)
	if found.lack != "" {
		lines = append(lines, "The cause: "+found.lack+".")
	}
	return strings.TrimSpace(strings.Join(append(lines, found.remedy), "\n"))
}

func (s *service) storeRemedy() string {
	variable := "${POSTGRES_URL}"
	if !s.stores.Postgres {
		variable = "${ETCD_ENDPOINTS}"
	}
	return fmt.Sprintf("Under operator, give it the store by the variable or the flag that it reads:\n  env: {NAME: %q}", variable)
}

func (s *service) causeOfRun(run serviceRun) cause {
	complained := strings.Join(complaints(run.log), "\n")
	host, _, _ := strings.Cut(hostIn(run.log), ":")
	switch table := named(missingTable, run.evidence()); {
	case table != "":
		return cause{"nothing makes the table " + table, "Add its SQL, or a program that migrates:\n  postgres: {init: [FILE]}\n  programs: [{name: migrate, command: [PROGRAM], once: true}]"}
	case s.parts[0].source != nil && s.parts[0].source.IgnoresEnvironment():
		return cause{"it reads its settings from a file alone, so a run's variables do not reach it", "Add to its source, where it sets up viper:\n  viper.AutomaticEnv()"}
	case storePort.MatchString(complained), slices.Contains(slices.Concat(s.stores.Primaries, s.stores.Members), host):
		return cause{"it looks for its store at " + cmp.Or(storePort.FindString(complained), host) + ", and not where the run has it", s.storeRemedy()}
	case host != "":
		return cause{"it calls " + hostIn(run.log) + ", which a run does not have", "Start that yourself, give the program its address under env, and add:\n  network: host"}
	case run.failure == "" || run.isDeaf:
		return cause{}
	}
	if file := named(missingFile, complained); file != "" {
		return cause{"it reads " + file + ", which only its image has", "Under operator, give it the project's own by a variable or a flag:\n  env: {NAME: FILE}"}
	}
	if flag := named(missingFlag, complained); flag != "" {
		return cause{"it needs the flag --" + flag, fmt.Sprintf("Add under operator:\n  args: [--%s=VALUE]", flag)}
	}
	if variable := lackingVariable(run.log); variable != "" {
		return cause{"it needs the variable " + variable, fmt.Sprintf("Add under operator:\n  env: {%s: VALUE}", variable)}
	}
	return cause{}
}
