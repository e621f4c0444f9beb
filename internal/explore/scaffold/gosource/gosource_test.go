package gosource

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func parsed(code string) *Program {
	return Parse([]File{{"main.go", "package main\n" + strings.ReplaceAll(code, "'", "`")}})
}

func TestRoutes(t *testing.T) {
	for code, want := range map[string][]string{
		`func main() { m.HandleFunc("PUT /a/{id}", h); m.Handle("/b", h); cache.Get("key", &v) }`:                              {"PUT /a/{id}", "GET /b"},
		`func main() { m.HandleFunc("/a", h) }; func h() { switch r.Method { case http.MethodPost: case "GET": } }`:            {"POST /a", "GET /a"},
		`func main() { r.Route("/v1", func(r R) { r.With(x).Get("/a", h); r.Mount("/b", b()) }) }; func b() { r.Get("/", h) }`: {"GET /v1/a", "GET /v1/b/"},
		`func main() { v := r.Group("/v1"); add(v.Group("a")) }; func add(g G) { g.DELETE(":id", h); g.GET("", h) }`:           {"DELETE /v1/a/:id", "GET /v1/a"},
		`func main() { s := r.PathPrefix("/v1").Subrouter(); s.HandleFunc("/a", h).Methods("PATCH") }`:                         {"PATCH /v1/a"},
		`func main() { r.HandlerFunc(http.MethodPost, "/a", auth(app.add)) }
		 func (a A) add() { var in struct { ID int; Mail string 'json:"email"'; Size int 'binding:"min=3"'; Items []Item }; a.readJSON(w, r, &in) }
		 type Item struct { Kind Kind 'json:"kind,omitempty" validate:"oneof=big small"' }
		 type Kind string`: {`POST /a {"email":"sample@example.com","Size":3,"Items":[{"kind":"big"}]}`},
	} {
		var got []string
		for _, r := range parsed(code).Routes() {
			got = append(got, strings.TrimSpace(r.Method+" "+r.Pattern+" "+r.Body))
		}
		NewWithT(t).Expect(got).To(Equal(want), code)
	}
}

func TestVariables(t *testing.T) {
	for code, want := range map[string][]string{
		`const key = "PORT"; func main() { p := os.Getenv(key); if p == "" { p = ":80" } }`:                                            {"PORT=:80"},
		`func main() { cmp.Or(os.Getenv("ADDR"), "a:1"); envOr("DB_PORT", 5432); os.Setenv("TZ", "UTC") }`:                             {"ADDR=a:1", "DB_PORT=5432"},
		`func main() { v.SetEnvPrefix("app"); v.AutomaticEnv(); v.SetDefault("db.host", "a") }`:                                        {"APP_DB_HOST=a"},
		`type Config struct { DB DBConfig }; type DBConfig struct { U string 'mapstructure:"url"' }; func main() { v.AutomaticEnv() }`: {"DB_URL="},
		`type Config struct { DBUrl string 'split_words:"true"' }; func main() { envconfig.Process("app", &c) }`:                       {"APP_DB_URL="},
		`type A struct { B B 'env-prefix:"PG_"' }; type B struct { H string 'env:"HOST" env-default:"a"'; Next *Other }`:               {"PG_HOST=a"},
	} {
		var got []string
		for _, s := range parsed(code).Variables() {
			got = append(got, s.Name+"="+s.Default)
		}
		NewWithT(t).Expect(got).To(Equal(want), code)
	}
}
