package scaffold

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/scaffold/requests"
	"github.com/racelab/racelab/internal/labtest"
)

// provedNotes returns the config of a project around testdata/notes, what the proof said, and its error.
func provedNotes(t *testing.T, files map[string]string) (text, said string, err error) {
	labtest.NeedServers(t)
	t.Parallel()
	read := func(file string) string { return string(labtest.Must(os.ReadFile(file))(t)) }
	files["main.go"], files["go.sum"] = read("testdata/notes/main.go"), read("../../../go.sum")
	files["go.mod"] = strings.Replace(read("../../../go.mod"), "github.com/racelab/racelab", "example.com/notes", 1)
	path, progress := projectOf(t, files), &lockedText{}
	err = labtest.Must(Write(t.Context(), path, nil))(t).Prove(t.Context(), labtest.Patience, progress)
	return read(path), progress.text.String(), err
}

func TestTheProofOfAServiceKeepsTheRequestsThatWork(t *testing.T) {
	g := NewWithT(t)
	text, said, err := provedNotes(t, map[string]string{"schema.sql": "CREATE TABLE notes (id serial PRIMARY KEY, text text);", "README.md": "Try `curl localhost:8080/gone`."})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(text).To(And(ContainSubstring(`body: {"text":"sample"}`), ContainSubstring("SESSION_SECRET"), HaveSuffix("GET http://127.0.0.1:${PORT_1}/notes\"\n")))
	g.Expect(text).To(And(ContainSubstring(`keep: {NOTES_ID: "body.id"}`), ContainSubstring("GET http://127.0.0.1:${PORT_1}/notes/${NOTES_ID}")))
	g.Expect(text).NotTo(MatchRegexp("gone|broken|notes/1"))
	g.Expect(said).To(And(MatchRegexp(`left out GET /gone \(README.md\): 404`), MatchRegexp(`left out GET /broken .*out of order`)))
}

func TestTheProofOfAServiceNamesAMissingTable(t *testing.T) {
	_, _, err := provedNotes(t, map[string]string{".env.example": "SESSION_SECRET=a"})
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("nothing makes the table notes"), ContainSubstring("postgres: {init: [FILE]}"))))
}

func TestAPostThatLacksItsReferentIsTriedAfterTheOthers(t *testing.T) {
	post := func(path string, delays int) attempt {
		return attempt{Request: requests.Request{Method: "POST", Path: path}, delays: delays}
	}
	read := attempt{Request: requests.Request{Method: "GET"}}
	g, attempts := NewWithT(t), []attempt{post("/task", 0), post("/team", 0), read}
	g.Expect(delay(attempts, 0)).To(BeTrue())
	g.Expect(attempts).To(Equal([]attempt{post("/team", 0), post("/task", 1), read}))
	g.Expect(delay(attempts, 1)).To(BeFalse())
}

func TestAProgramThatInsistsOnAnEnvFileGetsOne(t *testing.T) {
	g, s := NewWithT(t), labtest.Must(Write(t.Context(), projectOf(t, goService(pgx, readsURL, nil)), nil))(t).service
	g.Expect(s.mend(serviceRun{failure: "exit", log: "no .env file\nsomething else\n"})).To(BeEmpty())
	g.Expect(s.path(".env")).NotTo(BeAnExistingFile())
	run := serviceRun{failure: "exit", log: "Error loading .env file\n"}
	g.Expect(s.mend(run)).NotTo(BeEmpty())
	g.Expect(s.path(".env")).To(BeARegularFile())
	g.Expect(s.mend(run)).To(BeEmpty())
}

func TestAProgramThatReadsOnlyAFileIsToldSo(t *testing.T) {
	files := goService(pgx, `import "github.com/spf13/viper"; func main() { viper.GetString("DB_HOST") }`, nil)
	s := labtest.Must(Write(t.Context(), projectOf(t, files), nil))(t).service
	NewWithT(t).Expect(s.explainRun(serviceRun{})).To(ContainSubstring("viper.AutomaticEnv()"))
}

func TestAFailedRunOfAServiceIsMendedOrExplained(t *testing.T) {
	for _, c := range []struct {
		run             serviceRun
		config, explain string
	}{
		{run: serviceRun{isDeaf: true, failure: "cut", log: "Listening on http://localhost:3000"}, config: "readyPort: 3000"},
		{run: serviceRun{failure: "exit", log: "listen tcp: address 40001: missing port in address"}, config: `PORT: "127.0.0.1:${PORT_1}"`},
		{run: serviceRun{failure: "exit", storeErrors: []string{`relation "a" already exists`}}, config: "postgres: {}"},
		{run: serviceRun{isDeaf: true, failure: "cut"}, explain: "nothing listened on port ${PORT_1}"},
		{run: serviceRun{}, explain: "never called its store"},
		{run: serviceRun{failure: "exit", log: "dial tcp 127.0.0.1:5432: refused"}, explain: `env: {NAME: "${POSTGRES_URL}"}`},
		{run: serviceRun{failure: "exit", log: "dial tcp: lookup redis: no such host"}, explain: "it calls redis"},
		{run: serviceRun{failure: "exit", log: "SHOP_ZONE is not set"}, explain: "env: {SHOP_ZONE: VALUE}"},
	} {
		g := NewWithT(t)
		s := labtest.Must(Write(t.Context(), projectOf(t, goService(pgx, readsURL, map[string]string{"schema.sql": makeTable})), nil))(t).service
		if change := s.mend(c.run); c.config != "" {
			g.Expect(string(s.render())).To(ContainSubstring(c.config))
		} else {
			g.Expect(change).To(BeEmpty())
			g.Expect(s.explainRun(c.run)).To(ContainSubstring(c.explain))
		}
	}
}
