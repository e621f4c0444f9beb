package config

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/plan"
)

func TestStoresWithPartsAndRequests(t *testing.T) {
	const operator = `operator: {command: [./s, "${PORT_1}", "${ETCD_ENDPOINTS}", "${ETCD_PASSWORD}", "${POSTGRES_REPLICA_URL}"], readyPort: "${PORT_1}"}` + "\n"
	g := NewWithT(t)
	c, err := parse(t, project(t), []byte(operator+`etcd: {members: 3, release: 3.5}
data: {write: [./put, "${VALUE}"], read: [./list]}
workloads:
  - name: data
    steps:
      - http: delete http://localhost:${PORT_1}/a
      - http: {url: "http://127.0.0.1:${PORT_1}/a", body: {seat: 7}, headers: {Authorization: Bearer abcdefgh12345678}}
      - sql: SELECT 1
`))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(*c.Etcd).To(Equal(Etcd{Members: 3, Release: "3.5.21", Auth: true}))
	g.Expect(c.Etcd.Release.Previous()).To(Equal("3.5.16"))
	g.Expect(c.Postgres.Replicas).To(Equal(1))
	g.Expect(c.Cluster).To(BeNil())
	g.Expect(c.Workloads).To(HaveExactElements(
		HaveField("Steps", HaveExactElements(HaveField("HTTP.Method", "DELETE"), HaveField("HTTP.Method", "POST"), HaveField("String()", "sql SELECT 1"))),
		And(HaveField("Name", "data-values"), HaveField("Steps", HaveExactElements(HaveField("Data", dataValues))))))

	stored, err := plan.Plan{Workload: "data", Steps: c.Workloads[0].Steps}.Marshal("")
	g.Expect(string(stored), err).To(And(ContainSubstring("format: 5"), Not(ContainSubstring("abcdefgh"))))
	read, err := plan.Parse("plan.yaml", stored)
	g.Expect(err).NotTo(HaveOccurred())
	read, err = c.Adopt(read)
	g.Expect(plan.Key(read.Steps), err).To(Equal(plan.Key(c.Workloads[0].Steps)))
}

func TestWhatIsWrongWithStoresAndRequestsIsNamed(t *testing.T) {
	const operator = `operator: {command: [./s, "${PORT_1}", "${ETCD_ENDPOINTS}"]}` + "\n"
	step := func(text string) string { return operator + "workloads:\n- name: w\n  steps:\n  - " + text }
	for text, want := range map[string]string{
		operator + "etcd: {members: 2}":                                              ":2: members must be 1, 3 or 5",
		operator + "etcd: {release: 3.4}":                                            `:2: etcd "3.4" is not pinned`,
		operator + "postgres: {replicas: 2}":                                         ":2: replicas must be 0 or 1",
		step(`http: {url: "http://127.0.0.1:${PORT_1}/${ID}", keep: {ID: body.id}}`): ":5: ${ID} is used before the step that keeps it",
		step(`http: {url: "http://127.0.0.1:${PORT_1}/", keep: {ID: id}}`):           ":5: keep needs a part of the answer",
		step(`http: {url: "http://127.0.0.1:${PORT_1}/", keep: {PORT_2: body}}`):     `:5: keep cannot set "PORT_2"`,
		step("http: /orders"):                                                        ":5: http needs a url",
		step(`http: "http://127.0.0.1:${PORT_2}/a"`):                                 ":5: no program is given ${PORT_2}",
		step(`http: "http://127.0.0.1:${PORT1}/a"`):                                  `:5: unknown variable ${PORT1}; did you mean "PORT_1"?`,
		step("sql: SELECT 1"):                                                        ":5: this step needs Postgres",
		step("data: 2"):                                                              ":5: this step needs the commands under the key data",
		step("data: 0"):                                                              ":5: data takes the number of values",
		"operator: {command: [./s], once: true, readyPort: 80}":                      ":1: a program with once ends by itself",
	} {
		_, err := parse(t, project(t), []byte(text))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), text)
	}
}
