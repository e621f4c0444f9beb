package scaffold

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/scaffold/compose"
	"github.com/racelab/racelab/internal/explore/scaffold/gosource"
	"github.com/racelab/racelab/internal/explore/scaffold/requests"
	"github.com/racelab/racelab/internal/explore/scaffold/wiring"
)

// service is a project that runs on Postgres or etcd, and is no operator.
type service struct {
	*project
	stores wiring.Stores
	// members counts those of etcd.
	members int
	// parts has the one first that a config calls the operator.
	parts  []*part
	schema schema
	// requests are the workload. leftOut tells of those that did not work.
	requests []requests.Request
	leftOut  []answer
	// foreignPorts are those that Compose publishes for services of others.
	foreignPorts []string

	recipes recipes
	// sources are by the folder of a main package.
	sources map[string]*gosource.Program
}

// findService returns nil for a project that has an operator, or uses no store. configName is that of the file to be written.
func (p *project) findService(configName string) (*service, error) {
	code := p.code.withOuterModule()
	mains := code.mains()
	if slices.ContainsFunc(mains, code.controls) {
		return nil, nil
	}
	s := &service{project: &project{tree: p.tree, code: code}, recipes: readRecipes(code, mains), sources: map[string]*gosource.Program{}}
	if s.shipsOperator() {
		return nil, nil
	}
	s.schema.copyName = strings.TrimSuffix(configName, path.Ext(configName)) + ".schema.sql"
	services, err := s.readCompose()
	if err != nil {
		return nil, err
	}
	s.takeStores(services)
	s.takeOwn(services)
	if len(s.parts) == 0 {
		s.parts = s.findLoneProgram()
	}
	for _, g := range s.parts {
		if err := s.readEnvironment(g); err != nil {
			return nil, err
		}
		s.noteStoresOf(g)
	}
	if !s.stores.Postgres && !s.stores.Etcd || len(s.parts) == 0 {
		return nil, nil
	}
	s.wire()
	s.findSchema()
	s.requests = s.findRequests()
	return s, nil
}

var (
	extendsKubernetes = regexp.MustCompile(`kind"?: *["']?(CustomResourceDefinition|(Mutating|Validating)WebhookConfiguration)\b`)
	grantsWatch       = regexp.MustCompile(`(?s)kind"?: *["']?(Cluster)?Role\b.*(\bwatch\b|["']\*["'])`)
	kubernetesLibrary = regexp.MustCompile(`(?i)k8s|kube|kopf|operator`)
	kubernetesImport  = regexp.MustCompile(`^(sigs\.)?k8s\.io/(api|client-go|controller)`)
)

// shipsOperator reports whether the manifests or charts have more than a plain service needs. A service
// may ship another's operator, as for its database, but then none of its own code knows Kubernetes.
func (s *service) shipsOperator() bool {
	mains := s.code.mains()
	knowsKubernetes := slices.ContainsFunc(mains, func(dir string) bool { return s.source(dir).Imports(kubernetesImport) }) ||
		slices.ContainsFunc(s.named(dependencyList), func(file string) bool { return kubernetesLibrary.MatchString(s.text(file)) })
	if !knowsKubernetes && slices.ContainsFunc(mains, func(dir string) bool { return s.usesStore(dir) && len(s.source(dir).Routes()) > 0 }) {
		return false
	}
	mayWatch := knowsKubernetes || !slices.ContainsFunc(mains, s.usesStore) // A role may be a sidecar's.
	return slices.ContainsFunc(s.named(manifestName), func(file string) bool {
		if areaOf(file) >= inDocs {
			return false
		}
		text := s.text(file)
		return extendsKubernetes.MatchString(text) || mayWatch && grantsWatch.MatchString(text)
	})
}

// source returns the syntax of the program in dir.
func (s *service) source(dir string) *gosource.Program {
	if s.sources[dir] == nil {
		var files []gosource.File
		for _, pkg := range s.code.closure(dir) {
			for _, name := range s.code.packageIn(pkg).GoFiles {
				files = append(files, gosource.File{Path: path.Join(pkg, name), Text: s.text(path.Join(pkg, name))})
			}
		}
		s.sources[dir] = gosource.Parse(files)
	}
	return s.sources[dir]
}

var (
	postgresDriver = regexp.MustCompile(`/jackc/pgx|/lib/pq$|^gorm\.io/driver/postgres|/dialects/postgres$|/go-pg/pg|/pgdriver$|/adapter/postgresql$|/database/(postgres|pgx)`)
	etcdClient     = regexp.MustCompile(`/etcd/(client/v3|clientv3|v3/clientv3)`)
)

func (s *service) usesStore(main string) bool {
	return s.source(main).Imports(postgresDriver) || s.source(main).Imports(etcdClient)
}

var (
	dependencyList  = regexp.MustCompile(`^(requirements.*\.txt|pyproject\.toml|Pipfile|package\.json|Gemfile|pom\.xml|build\.gradle(\.kts)?|Cargo\.toml|mix\.exs|composer\.json|.*\.csproj)$`)
	postgresLibrary = regexp.MustCompile(`(?i)psycopg|asyncpg|pg8000|postgres|npgsql|postgrex|["']pg(-promise)?["']`)
	etcdLibrary     = regexp.MustCompile(`(?i)etcd`)
)

// noteStoresOf is for a project whose Compose file has none, if it has such a file.
func (s *service) noteStoresOf(g *part) {
	if len(s.stores.Primaries)+len(s.stores.Members) > 0 {
		return
	}
	if g.source != nil {
		s.stores.Postgres = s.stores.Postgres || g.source.Imports(postgresDriver)
		s.stores.Etcd = s.stores.Etcd || g.source.Imports(etcdClient)
		return
	}
	for _, file := range s.named(dependencyList) {
		if path.Dir(file) == g.dir {
			s.stores.Postgres = s.stores.Postgres || postgresLibrary.MatchString(s.text(file))
			s.stores.Etcd = s.stores.Etcd || etcdLibrary.MatchString(s.text(file))
		}
	}
}

// findLoneProgram is for a project whose Compose file starts none of its own.
func (s *service) findLoneProgram() []*part {
	lone := compose.Service{Build: &compose.Build{Context: "."}}
	if d := s.recipes.dockerfileOf(""); d.file != "" {
		lone.Build.Dockerfile = d.file
	}
	if main := s.bestServer(s.code.mains()); main != "" && s.usesStore(main) {
		parts := s.partsOf(lone)
		if len(parts) > 0 && parts[len(parts)-1].main == main {
			return parts
		}
		dir, _ := s.code.moduleOf(main)
		return []*part{{program: program{main: main}, source: s.source(main), dir: dir, once: isMigration.MatchString(main)}}
	}
	return s.partsOf(lone)
}

var (
	isMigration = regexp.MustCompile(`(?i)migrat|(\b|_)(seed(er)?|init-?db|db-?(init|setup)|upgrade head)(\b|_)`)
	serverName  = regexp.MustCompile(`(?i)serve|api|app|web|service`)
	listens     = regexp.MustCompile(`^(ListenAndServe(TLS)?|Listen|ListenTCP|Serve)$`)
)

// bestServer returns the main package that is most likely the service, or "" if there are none.
func (s *service) bestServer(mains []string) (best string) {
	var most []bool
	for _, dir := range mains {
		clues := []bool{
			s.usesStore(dir), !isMigration.MatchString(dir), len(s.source(dir).Routes()) > 0, s.source(dir).Calls(listens),
			s.isBuiltAs(dir, s.recipes.dockerfileOf("").program(), s.recipes), serverName.MatchString(s.code.nameOf(dir)),
		}
		if _, isInModule := s.code.moduleOf(dir); isInModule && (most == nil || outweighs(clues, most)) {
			best, most = dir, clues
		}
	}
	return best
}
