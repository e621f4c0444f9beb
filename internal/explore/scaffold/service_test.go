package scaffold

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// goService returns a project with one main package, and more files.
func goService(imports, code string, more map[string]string) map[string]string {
	files := map[string]string{"go.mod": "module example.com/shop", "main.go": "package main\nimport _ \"" + imports + "\"\n" + code}
	maps.Copy(files, more)
	return files
}

const (
	pgx       = "github.com/jackc/pgx/v5"
	readsURL  = `func main() { os.Getenv("DATABASE_URL"); http.ListenAndServe(":" + os.Getenv("PORT"), nil) }`
	makeTable = "CREATE TABLE a (id int);\n"
)

const shopCompose = `
x-env: &env
  DATABASE_URL: postgres://shop:${DB_PASSWORD:?set it}@db:5432/shop?sslmode=require&pool_max_conns=4
  MODE: ${MODE:-${OTHER:-dev}}
services:
  db:
    image: postgis/postgis:17-3.5
    volumes: [data:/var/lib/postgresql/data, ./db/b.sql:/docker-entrypoint-initdb.d/1.sql:ro, {type: bind, source: ./db/a.sql, target: /docker-entrypoint-initdb.d/2.sql}]
  standby: {image: bitnami/postgresql, environment: [POSTGRESQL_REPLICATION_MODE=slave]}
  cache: {image: redis}
  prepare: {build: ., command: /bin/tool up, environment: *env}
  api:
    build: {context: .}
    env_file: [{path: app.env, required: false}]
    ports: ["127.0.0.1:8000:8080/tcp"]
    environment:
      <<: *env
      READ_URL: postgres://standby/shop
      REDIS_ADDR: cache:6379
      GREETING: "a: $${B}"
    depends_on: {prepare: {condition: service_completed_successfully}}
`

func composedShop() map[string]string {
	return map[string]string{
		"compose.yaml": shopCompose, "compose.override.yaml": "services:\n  api:\n    environment: [DEBUG=1]\n", "app.env.example": "HTTP_ADDR=:8080\n",
		"Dockerfile": "FROM golang AS build\nRUN go build -o /bin/shop ./cmd/api && \\\n true\nFROM scratch\nCMD [\"/bin/shop\", \"-v\"]\n", "go.mod": "module example.com/x",
		"cmd/api/main.go": "package main\n", "cmd/tool/main.go": "package main\n", "db/a.sql": makeTable, "db/b.sql": makeTable,
		"README.md": "```sh\ncurl localhost:8000/orders\n$ curl -sX POST http://localhost:8000/orders \\\n  -d '{\n \"item\": \"a: b\"}' | jq\ncurl https://example.com/x\n```\n",
	}
}

const shopConfig = `operator:
  build: ./cmd/api
  args: [-v]
  env:
    DATABASE_URL: "${POSTGRES_URL}&pool_max_conns=4"
    DEBUG: "1"
    GREETING: "a: $${B}"
    HTTP_ADDR: "127.0.0.1:${PORT_1}"
    MODE: "dev"
    READ_URL: "${POSTGRES_REPLICA_URL}"
    REDIS_ADDR: "cache:6379"
  readyPort: ${PORT_1}
programs:
  - name: prepare
    build: ./cmd/tool
    args: [up]
    env:
      DATABASE_URL: "${POSTGRES_URL}&pool_max_conns=4"
      MODE: "dev"
    once: true
postgres:
  init:
    - db/b.sql
    - db/a.sql
  replicas: 1
workloads:
  - name: requests
    steps:
      # From README.md.
      - http:
          method: POST
          url: "http://127.0.0.1:${PORT_1}/orders"
          body: {"item":"a: b"}
      - http: "GET http://127.0.0.1:${PORT_1}/orders"
`

func TestAComposeFileBecomesAConfigHoweverItWasSaved(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"plain":   func(text string) string { return text },
		"windows": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			g, files := NewWithT(t), composedShop()
			for file, text := range files {
				if file != "go.mod" {
					files[file] = save(text)
				}
			}
			f := written(t, files)
			g.Expect(f.text).To(Equal(shopConfig))
			g.Expect(f.warnings).To(ConsistOf(ContainSubstring("Compose file: cache;")))
		})
	}
}

func TestWhatInitFindsInAService(t *testing.T) {
	for _, c := range []struct {
		name       string
		files      map[string]string
		has, lacks []string
	}{
		{"variables and numbered migrations", goService(pgx, readsURL, map[string]string{
			"migrations/10_b.up.sql": "SELECT 1;", "migrations/2_a.up.sql": makeTable, "migrations/2_a.down.sql": "DROP TABLE a;", "queries/a.sql": "SELECT 1;",
		}), []string{`DATABASE_URL: "${POSTGRES_URL}"`, `PORT: "${PORT_1}"`, "init:\n    - migrations/2_a.up.sql\n    - migrations/10_b.up.sql\nworkloads"}, []string{"PGHOST"}},
		{"a program that migrates", goService(pgx, "func main() { db.AutoMigrate() }", map[string]string{"schema.sql": makeTable}),
			[]string{"postgres: {}", `PGHOST: "${POSTGRES_HOST}"`}, nil},
		{"flags", goService("github.com/lib/pq", `func main() { flag.StringVar(&a, "db-dsn", "", ""); flag.Int("port", 4000, ""); flag.Int("smtp-port", 25, ""); s.Serve() }`, nil),
			[]string{`args: ["--db-dsn=${POSTGRES_URL}", "--port=${PORT_1}"]`}, nil},
		{"tags, and a fixed port", goService("gorm.io/driver/postgres", "type C struct { DB D `envPrefix:\"DB_\"`; K string `env:\"JWT_SECRET,required\"` }\n"+
			"type D struct { H string `env:\"HOST\"`; P int `env:\"PORT\"` }\nfunc main() { r.GET(\"/a/:id\", h); r.Run(\":8081\") }", nil),
			[]string{`DB_HOST: "${POSTGRES_HOST}"`, `DB_PORT: "${POSTGRES_PORT}"`, `JWT_SECRET: "ab12`, "readyPort: 8081", "GET http://127.0.0.1:8081/a/1"}, []string{"PGPORT"}},
		{"a private .env", goService(pgx, readsURL, map[string]string{".env": "export API_TOKEN=hunter2\nMAIL=smtp://me:hunter2@mail\nLEVEL='info' # or debug\n"}),
			[]string{`LEVEL: "info"`, "API_TOKEN"}, []string{"hunter2"}},
		{"a subcommand on etcd", goService("go.etcd.io/etcd/client/v3", `const usage = "shop serve ADDRESS"
			func main() { if os.Args[1] == "serve" { os.Getenv("ETCD_ENDPOINTS"); s.Serve() } }`, nil),
			[]string{`args: [serve, "127.0.0.1:${PORT_1}"]`, `ETCD_ENDPOINTS: "${ETCD_ENDPOINTS}"`, "etcd: {}"}, []string{"postgres"}},
		{"a Compose file of stores alone", goService("go.etcd.io/etcd/client/v3", `func main() { flag.String("endpoints", "localhost:2379", "") }`, map[string]string{
			"deploy/docker-compose.yml": "services:\n  a: &e {image: 'quay.io/coreos/etcd:v3.5'}\n  b: *e\n  c: {extends: a}\n",
		}), []string{`--endpoints=${ETCD_ENDPOINTS}`, "etcd: {members: 3}"}, nil},
		{"a tool that migrates", goService(pgx, readsURL, map[string]string{
			"sql/V1__a.sql": makeTable, "sql/U1__a.sql": "DROP TABLE a;",
			"docker-compose.yml": "services:\n  db: {image: postgres}\n  up: {image: flyway/flyway, volumes: ['./sql:/flyway/sql']}\n  app: {build: ., command: air -c .air.toml}\n",
		}), []string{"build: .\n  env", "init:\n    - sql/V1__a.sql\nworkloads"}, []string{"programs"}},
		{"two workers", goService(pgx, `func main() { dial("localhost:9092") }`, map[string]string{
			"compose.yaml": "services:\n  db: {image: postgres}\n  worker: {build: ., deploy: {replicas: 3}, environment: {DB_HOST: db}}\n",
		}), []string{"replicas: 2", `PGPORT: "${POSTGRES_PORT}"`, "- wait:"}, []string{"readyPort"}},
		{"python", map[string]string{
			"Dockerfile": "FROM python:3\nCMD alembic upgrade head && exec uvicorn app:app --port 8000\n",
			"compose.yml": "services:\n  pg: {image: timescale/timescaledb}\n  web: {build: ., environment: ['DB=postgresql+asyncpg://a:b@pg/c']}\n" +
				"  ui: {build: ui, command: npm start}\n",
		}, []string{
			`command: [uvicorn, "app:app", --port, "${PORT_1}"]`, "command: [alembic, upgrade, head]", "once: true",
			"postgresql+asyncpg://${POSTGRES_USER}:${POSTGRES_PASSWORD}@${POSTGRES_HOST}:${POSTGRES_PORT}/${POSTGRES_DATABASE}",
		}, []string{"npm"}},
		{"node, with no Compose file", map[string]string{
			"Dockerfile": "FROM node\nEXPOSE 3000\nCMD [\"node\", \"/srv/src/index.js\"]", "package.json": `{"dependencies": {"pg": "8"}}`,
			"src/index.js": "connect(process.env.DATABASE_URL); listen(process.env.PORT || 3000)",
		}, []string{"command: [node, src/index.js]", `DATABASE_URL: "${POSTGRES_URL}"`, `PORT: "${PORT_1}"`}, nil},
		{"a Deployment with no controller", goService(pgx, readsURL, map[string]string{"deploy/app.yaml": deploymentOf("shop", "image: shop")}),
			[]string{"postgres: {}"}, []string{"manifests"}},
		{"another's operator", goService(pgx, `func main() { r.GET("/a", h) }`, map[string]string{"k8s/crds.yaml": queueCRDs}), []string{"postgres: {}"}, []string{"manifests"}},
		{"an operator with a Compose file", goService(pgx, readsURL, map[string]string{"crds/all.yaml": queueCRDs, "compose.yaml": shopCompose}),
			[]string{"manifests: [crds]"}, []string{"postgres"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, f := NewWithT(t), written(t, c.files)
			for _, text := range c.has {
				g.Expect(f.text).To(ContainSubstring(text))
			}
			for _, text := range c.lacks {
				g.Expect(f.text).NotTo(ContainSubstring(text))
			}
		})
	}
}

func TestAServiceMayBeAFolderOfAModule(t *testing.T) {
	root := filepath.Dir(projectOf(t, map[string]string{
		"go.mod": "module example.com/all", "shop/main.go": "package main\nimport _ \"example.com/all/shop/db\"", "shop/db/db.go": "package db\nimport _ \"" + pgx + "\"",
	}))
	NewWithT(t).Expect(writtenAt(t, filepath.Join(root, "shop", "racelab.yaml")).text).To(And(ContainSubstring("build: .\n"), ContainSubstring("postgres: {}")))
}

func TestOnlyTheUpPartsOfMigrationsAreUsed(t *testing.T) {
	g, files := NewWithT(t), goService(pgx, readsURL, map[string]string{"db/migrations/1_a.sql": "-- +goose Up\n" + makeTable + "-- +goose Down\nDROP TABLE a;"})
	g.Expect(written(t, files).Postgres.Init).To(ConsistOf(HaveField("SQL", And(ContainSubstring(makeTable), Not(ContainSubstring("DROP"))))))

	files["racelab.schema.sql"] = "mine"
	path := projectOf(t, files)
	g.Expect(Write(t.Context(), path, nil)).Error().To(MatchError(ContainSubstring("racelab.schema.sql already exists")))
	g.Expect(os.ReadFile(filepath.Join(filepath.Dir(path), "racelab.schema.sql"))).To(BeEquivalentTo("mine"))
}

func TestABrokenFileOfAServiceIsNamedWithItsLine(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"compose.yaml", "services:\n  db:\n\timage: postgres\n", "compose.yaml: line 3"},
		{"compose.yaml", "services:\n  a:\n    command: echo 'a\n", "compose.yaml: line 3: the command has an open quote"},
		{"compose.yaml", "services:\n  a: {extends: a}\n", "goes round in a circle"},
		{".env", "A=1\nwhat is this?\nB=2\n", ".env:2: expected NAME=VALUE"},
	} {
		g, path := NewWithT(t), projectOf(t, goService(pgx, readsURL, map[string]string{c.file: c.text}))
		g.Expect(Write(t.Context(), path, nil)).Error().To(MatchError(ContainSubstring(c.want)))
		g.Expect(path).NotTo(BeAnExistingFile())
	}
}
