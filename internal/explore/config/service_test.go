package config

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const withService = `operator:
  command: [./new, "${MY_CLOUD_URL}"]
  env: {A: new, B: kept}
  previous: {command: [./old, "${PORT_3}"], env: {A: old}}
services:
  - name: my-cloud
    command: [./cloud, "--port=${PORT_2}"]
    port: "${PORT_2}"
    state: /state
workloads: [{name: one, steps: [{exec: [./client]}]}]
`

func TestThePreviousReleaseInheritsTheEnvironment(t *testing.T) {
	g := NewWithT(t)
	c, err := parse(t, project(t), []byte(withService))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Operator.AsPrevious()).To(And(HaveField("Command.Words", ContainElement("./old")), HaveField("Env", map[string]Text{"A": "old", "B": "kept"})))
	g.Expect(c.Operator.Env).To(HaveKeyWithValue("A", Text("new")))
	g.Expect(c.Operator.Uses("PORT_3")).To(BeTrue())
}

func TestMistakesInAServiceOrAPreviousReleaseGetTheirLine(t *testing.T) {
	for _, c := range []struct{ old, typed, want string }{
		{"${MY_CLOUD_URL}", "${MY_CLOD_URL}", `racelab.yaml:2: unknown variable ${MY_CLOD_URL}; did you mean "MY_CLOUD_URL"?`},
		{"${MY_CLOUD_URL}", "http://localhost:${PORT_2}/v1", "racelab.yaml:2: http://localhost:${PORT_2} leads past the gate of my-cloud; write ${MY_CLOUD_URL}"},
		{"${PORT_3}", "${PROT_3}", "racelab.yaml:4: unknown variable ${PROT_3}"},
		{`command: [./old, "${PORT_3}"], `, "", "racelab.yaml:4: previous needs either a command, or an image"},
		{`command: [./old, "${PORT_3}"]`, "image: old", "racelab.yaml:4: an image runs in a container"},
		{"name: my-cloud", "name: kubernetes", `racelab.yaml:6: the name "kubernetes" is taken`},
		{"name: my-cloud", "name: My Cloud", "racelab.yaml:6: a service needs a name"},
		{`    port: "${PORT_2}"` + "\n", "", "racelab.yaml:6: the service my-cloud needs the port"},
		{`port: "${PORT_2}"`, "port: 70000", "racelab.yaml:6: the service my-cloud needs the port"},
		{"--port=${PORT_2}", "--port=${PORT_1}", "racelab.yaml:6: the service my-cloud is never told to listen on ${PORT_2}"},
		{"--port=${PORT_2}", "${POSTGRES_URL}", "racelab.yaml:6: a service is given only ${PORT_1} to ${PORT_9}"},
		{"/state", "http://cloud.invalid/state", "racelab.yaml:6: state is a path on the service"},
	} {
		_, err := parse(t, project(t), []byte(strings.Replace(withService, c.old, c.typed, 1)))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.want)))
	}
}
