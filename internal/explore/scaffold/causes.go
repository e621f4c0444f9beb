package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/shorten"
)

// cause is what an operator lacks, and what to add to the config.
type cause struct{ lack, remedy string }

// explain tells what went wrong, the cause if the operator's log or calls show one, and what to do.
func (p *project) explain(o outcome) string {
	var what string
	var fallback cause
	switch o.result {
	case neverStarted:
		what = o.detail
	case timedOut:
		what = "the time was up before the operator had acted on any sample"
		fallback.remedy = "If this machine is slow or busy, the config may still be right: `racelab explore` waits longer."
	case ignored:
		what = "the operator started, and wrote nothing for any sample, such as " + o.workload.main.String()
		fallback.remedy = "Make a workload apply what it acts on, in a namespace that it watches:\n  - apply: FILE"
	case stuck:
		what = fmt.Sprintf("the operator is stuck on %s: %s", o.workload.main, o.detail)
		fallback.remedy = "If that is how the workload should end, add:\n  checks: {makes-progress: warning}"
	default:
		what = "no sample could be applied, such as " + o.workload.main.String() + ": " + o.detail
		fallback.remedy = "Make a workload apply one that is valid:\n  - apply: FILE"
	}
	lines := []string{what}
	if o.result != neverStarted && o.log != "" {
		lines = append(lines, "Its last output:", strings.Join(lastLines(o.log, 5), "\n"))
	}
	found := cmp.Or(p.causeOf(o), fallback)
	if found.lack != "" {
		lines = append(lines, "The cause: "+found.lack+".")
	}
	return strings.TrimSpace(strings.Join(append(lines, found.remedy), "\n"))
}

func (p *project) causeOf(o outcome) cause {
	return cmp.Or(p.causeInCalls(o), needsRealPods(o), p.causeInLog(o.log), mayNeedRealPods(o))
}

func lastLines(log string, count int) []string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	lines = lines[max(0, len(lines)-count):]
	for i := range lines {
		lines[i] = shorten.Text(lines[i], 1000)
	}
	return lines
}

var denied = regexp.MustCompile(`cannot (\w+) resource "([^"]+)" in API group "([^"]*)"`)

func (p *project) causeInCalls(o outcome) cause {
	for _, op := range slices.Backward(o.failedCalls) {
		if m := denied.FindStringSubmatch(op.Result.Error); m != nil {
			return cause{
				fmt.Sprintf("its account may not %s %s", m[1], m[2]),
				fmt.Sprintf("Add this rule to its role, or the file that has it to manifests:\n  - {apiGroups: [%q], resources: [%s], verbs: [%s]}", m[3], m[2], m[1]),
			}
		}
		if strings.HasPrefix(op.Result.Error, "404") && (op.Verb == "list" || op.Verb == "watch") {
			return p.missingKind(op.Kind, `name"?: *"?`+regexp.QuoteMeta(op.Kind))
		}
	}
	return cause{}
}

// missingKind looks for a CRD whose text matches the pattern.
func (p *project) missingKind(kind, pattern string) cause {
	files, defines := p.manifestsOf("CustomResourceDefinition"), regexp.MustCompile(pattern+`\b`)
	file := "FILE"
	if at := slices.IndexFunc(files, func(file string) bool { return defines.MatchString(p.text(file)) }); at >= 0 {
		file = quote(files[at])
	}
	return cause{
		"it needs the kind " + kind + ", which the manifests do not define",
		fmt.Sprintf("Add that CRD:\n  manifests: [%s]", strings.Join(append(slices.Clone(p.entries), file), ", ")),
	}
}

func (p *project) missingFile(file string) cause {
	found := cause{"it reads " + file + ", which only its image or another container has", fmt.Sprintf("Add under operator:\n  files: [{path: %s, text: CONTENT}]", quote(file))}
	if d := p.programs[0].deployment; d != nil {
		for _, word := range slices.Concat(d.Container.Command, d.Container.Args) {
			if flag, value, _ := strings.Cut(word, "="); value == file {
				found.remedy += fmt.Sprintf("\nOr, if it can do without that file:\n  args: [%s]", quote(flag+"="))
			}
		}
	}
	return found
}

const isLacking = `(?i:must be (?:set|specified|provided|defined)|(?:not|n't) (?:been )?(?:set|specified|provided|defined|found)|required|missing|unset|empty)`

var (
	// isHarmless matches a line in which a program says that it does without.
	isHarmless  = regexp.MustCompile(`(?i)\b(defaulting|(using|to|use) (the )?default|falling back|skipping|ignoring|assuming|will (use|detect|watch))`)
	isComplaint = regexp.MustCompile(`(?i)^[EF]\d{4} |error|fatal|panic|fail|unable|cannot|could not`)

	unknownKind = regexp.MustCompile(`no matches for kind "(\w+)"`)
	outsidePod  = regexp.MustCompile(`KUBERNETES_SERVICE_HOST|/var/run/secrets/kubernetes\.io|not running in-cluster`)
	missingFile = regexp.MustCompile(`(?:open|stat|read) (/[^\s:"]+): no such file`)
	missingFlag = regexp.MustCompile(`required flag\(s\) "([\w.-]+)"|\s--?([a-z][\w.-]+)\W[^.:]*` + isLacking + `|` + isLacking + `[^.]*\s--([a-z][\w.-]+)`)
	missingEnv  = regexp.MustCompile(`\b([A-Z][A-Z\d]*(?:_[A-Z\d]+)+)\b.{0,40}` + isLacking + `|` + isLacking + `.{0,40}?\b([A-Z][A-Z\d]*(?:_[A-Z\d]+)+)\b`)
	// unreachable matches how Go, Python and Java name the host of a failed lookup or dial.
	unreachable = regexp.MustCompile(`lookup ([\w.-]+)(?: on \S+)?: |dial tcp (\S+:\d+): |host='([\w.-]+)'|UnknownHostException: ([\w.-]+)`)
)

// complaints returns the lines of a log that may tell why a program fails, the latest first.
func complaints(log string) (lines []string) {
	const closing = 3 // The last words of a program need no mark.
	all := lastLines(log, 500)
	for i, line := range slices.Backward(all) {
		if (i >= len(all)-closing || isComplaint.MatchString(line)) && !isHarmless.MatchString(line) {
			lines = append(lines, " "+strings.ReplaceAll(line, `\"`, `"`))
		}
	}
	return lines
}

// named returns what the first group of a pattern that matches holds, or "".
func named(pattern *regexp.Regexp, line string) string {
	if m := pattern.FindStringSubmatch(line); m != nil {
		return cmp.Or(m[1:]...)
	}
	return ""
}

func hostIn(log string) string {
	return named(unreachable, strings.Join(complaints(log), "\n"))
}

func (p *project) causeInLog(log string) cause {
	for _, line := range complaints(log) {
		host, kind, file := named(unreachable, line), named(unknownKind, line), named(missingFile, line)
		flag, variable := named(missingFlag, line), named(missingEnv, line)
		switch {
		case host != "":
			return cause{
				"it calls " + host + ", and a run has no route out and no pod that answers",
				"Run a stand-in, and point the operator at ${FAKE_URL} by a flag or a variable:\n  services: [{name: fake, command: [./bin/fake, \"${PORT_1}\"], port: \"${PORT_1}\"}]\n" +
					"Or, if it may call the real one from this machine, add:\n  network: host",
			}
		case kind != "":
			return p.missingKind(kind, `kind"?: *"?`+kind)
		case outsidePod.MatchString(line) && p.programs[0].deployment == nil:
			return cause{"it runs only in a pod", "Add a Deployment for it to manifests, and under operator:\n  deployment: NAME"}
		case file != "":
			return p.missingFile(file)
		case flag != "":
			return cause{"it needs the flag --" + flag, fmt.Sprintf("Add under operator:\n  args: [--%s=VALUE]", flag)}
		case variable != "":
			value := "VALUE"
			if namesNamespace.MatchString(variable) {
				value = `"${NAMESPACE}"`
			}
			return cause{"it needs the variable " + variable, fmt.Sprintf("Add under operator:\n  env: {%s: %s}", variable, value)}
		}
	}
	return cause{}
}
