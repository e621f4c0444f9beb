package explore_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/invariants"
)

const tokenStart = "Zx81kQ77pLm"

// serveNotes gives each note an id, and refuses a second of the same text. The careless design counts a star each time that it is sent.
func serveNotes(database *pgxpool.Pool, design string) error {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /login", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"grants": [{"value": %q}]}`, tokenStart+rand.Text())
	})
	routes.HandleFunc("POST /notes", func(w http.ResponseWriter, r *http.Request) {
		var ids []int
		switch {
		case len(r.Header.Get("Authorization")) < len("Bearer "+tokenStart):
			w.WriteHeader(http.StatusUnauthorized)
		case database.QueryRow(r.Context(), "WITH made AS (INSERT INTO notes (body) VALUES ('tea') ON CONFLICT DO NOTHING RETURNING id) SELECT array_agg(id) FROM made").Scan(&ids) != nil:
			w.WriteHeader(http.StatusInternalServerError)
		case len(ids) == 0:
			w.WriteHeader(http.StatusConflict)
		default:
			fmt.Fprintf(w, `{"id": %d}`, ids[0])
		}
	})
	routes.HandleFunc("POST /stars/{id}", func(w http.ResponseWriter, r *http.Request) {
		var star struct{ Note int }
		stars := map[bool]string{true: "stars + 1", false: "1"}[design == "careless"]
		if json.NewDecoder(r.Body).Decode(&star) != nil || fmt.Sprint(star.Note) != r.PathValue("id") {
			w.WriteHeader(http.StatusBadRequest)
		} else if _, err := database.Exec(r.Context(), "UPDATE notes SET stars = "+stars+" WHERE id = $1", star.Note); err != nil {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	return (&http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), Handler: routes, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

func exploreNotes(t *testing.T, design, idPart string) (explore.Result, string) {
	NeedPostgres(t)
	dir := t.TempDir()
	Check(t, os.WriteFile(filepath.Join(dir, "schema.sql"), []byte("CREATE TABLE notes (id serial PRIMARY KEY, body text UNIQUE, stars int DEFAULT 0);"), 0o600))
	options := explore.Options{Config: filepath.Join(dir, "racelab.yaml"), Runtime: "process", Out: filepath.Join(dir, "out")}
	Check(t, os.WriteFile(options.Config, fmt.Appendf(nil, `
operator: {command: [%q, notes, %s], env: {POSTGRES_URL: "${POSTGRES_URL}", PORT: "${PORT_1}"}, readyPort: "${PORT_1}"}
postgres: {init: [schema.sql]}
patterns: [lost-reply, overtake, overlap]
workloads:
  - name: star
    steps:
      - http: {method: POST, url: "http://127.0.0.1:${PORT_1}/login", keep: {TOKEN: body.grants.0.value}}
      - http: {method: POST, url: "http://127.0.0.1:${PORT_1}/notes", headers: {Authorization: "Bearer ${TOKEN}"}, keep: {ID: %s}}
      - http: {url: "http://127.0.0.1:${PORT_1}/stars/${ID}", body: {note: "${ID}"}}
invariants: [{eventually: "rows.notes.exists(n, n.stars > 0)"}]`, Must(os.Executable())(t), design, idPart), 0o600))
	return Must(explore.Run(t.Context(), options))(t), options.Out
}

func TestAStepUsesWhatAnEarlierOneWasTold(t *testing.T) {
	t.Parallel()
	t.Run("sound", func(t *testing.T) {
		t.Parallel()
		g := NewWithT(t)
		result, out := exploreNotes(t, "sound", "body.id")
		g.Expect(result).To(explore.FindNothing())
		g.Expect(result.Scenarios).To(ContainElement(And(HaveField("ID", "star/lost-reply/1"), HaveField("Verdict", invariants.Held))), result.String())
		recorded := string(Must(os.ReadFile(filepath.Join(out, "star/reference/1/history.jsonl")))(t))
		g.Expect(recorded).To(And(ContainSubstring("grants"), Not(ContainSubstring(tokenStart))))
	})
	t.Run("careless", func(t *testing.T) {
		t.Parallel()
		result, _ := exploreNotes(t, "careless", "body.id")
		NewWithT(t).Expect(result.Findings).To(ConsistOf(And(HaveField("String()", ContainSubstring("stars = 2 instead of 1")), HaveField("Reproduced.Hits", 3))), result.String())
	})
	t.Run("a part that is not there", func(t *testing.T) {
		t.Parallel()
		result, _ := exploreNotes(t, "sound", "body.key")
		NewWithT(t).Expect(result.String()).To(ContainSubstring("${ID} has no value: an answer with status 200 had no text or number at body.key"))
	})
}
