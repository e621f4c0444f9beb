package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/scaffold/compose"
)

// schema is the SQL that a database gets before any program starts.
type schema struct {
	// mounted are the files that Compose gives to Postgres, and found the project's migrations.
	mounted, found []string
	// usesFound is false if a program is thought to apply them.
	usesFound bool
	// isSettled tells that a run has shown which is right.
	isSettled bool
	// hasTool tells that a tool applies them, which a run lacks. toolSources are what is mounted for it.
	hasTool     bool
	toolSources []string
	// copyName is that of a file for the up parts of migrations that also have down parts.
	copyName string
}

const initFolder = "/docker-entrypoint-initdb.d"

var copiesInitScript = regexp.MustCompile(`(?mi)^(?:COPY|ADD)\s+(?:--\S+\s+)*(\S+)\s+(` + initFolder + `\S*)`)

// takeInitScripts notes those that Postgres would run, in its order.
func (s *service) takeInitScripts(c compose.Service) {
	mounts := c.Volumes
	if c.Build != nil {
		for _, m := range copiesInitScript.FindAllStringSubmatch(s.text(dockerfilePath(c.Build)), -1) {
			mounts = append(mounts, compose.Mount{Source: path.Join(c.Build.Context, m[1]), Target: m[2]})
		}
	}
	var scripts []compose.Mount
	for _, mount := range mounts {
		target := path.Clean(mount.Target)
		for _, file := range s.files {
			isMatch, _ := path.Match(mount.Source, file)
			if isMatch && path.Dir(target) == initFolder {
				scripts = append(scripts, compose.Mount{Source: file, Target: path.Base(target)})
			} else if target == initFolder && (isMatch || path.Dir(file) == mount.Source) {
				scripts = append(scripts, compose.Mount{Source: file, Target: path.Base(file)})
			}
		}
	}
	slices.SortFunc(scripts, func(a, b compose.Mount) int { return strings.Compare(a.Target, b.Target) })
	for _, script := range slices.Compact(scripts) {
		switch path.Ext(script.Target) {
		case ".sql":
			if !isDown.MatchString(script.Source) {
				s.schema.mounted = append(s.schema.mounted, script.Source)
			}
		case ".sh", ".gz", ".xz", ".zst":
			s.warn("%s is not plain SQL, and is left out; if it makes tables, list a file with its SQL under postgres.init", script.Source)
		}
	}
}

var (
	migrationLibrary = regexp.MustCompile(`golang-migrate/migrate|pressly/goose|sql-migrate|jackc/tern|dbmate|gormigrate|bun/migrate|go-pg/migrations`)
	migrates         = regexp.MustCompile(`(?i)^(auto|run|apply)?migrat(e|ions)(up|db|database)?$|^CreateTable$`)
	createsTable     = regexp.MustCompile(`(?i)create\s+(unlogged\s+)?table`)
)

// findSchema uses the project's SQL, unless something else makes the tables.
func (s *service) findSchema() {
	if !s.stores.Postgres {
		return
	}
	s.schema.found = slices.DeleteFunc(s.findMigrations(), func(file string) bool { return slices.Contains(s.schema.mounted, file) })
	isMade := slices.ContainsFunc(s.schema.mounted, func(file string) bool { return createsTable.MatchString(s.text(file)) }) ||
		slices.ContainsFunc(s.parts, func(g *part) bool {
			return g.once || g.source != nil && (g.source.Imports(migrationLibrary) || g.source.Calls(migrates) || g.source.Literal(createsTable) != nil)
		})
	s.schema.usesFound = s.schema.hasTool || !isMade
	if isMade || len(s.schema.found) > 0 {
		return
	}
	if main := slices.IndexFunc(s.code.mains(), func(dir string) bool { return isMigration.MatchString(dir) && s.usesStore(dir) }); main >= 0 {
		s.addMigration(s.code.mains()[main], nil)
	}
}

// addMigration runs a program first, with the variables of the service.
func (s *service) addMigration(main string, args []string) {
	first := s.parts[0]
	g := &part{program: program{name: "migrate", main: main, args: args, env: maps.Clone(first.env)}, source: s.source(main), dir: first.dir, once: true}
	maps.DeleteFunc(g.env, func(_, value string) bool { return strings.Contains(value, "${PORT_") })
	g.addSubcommand()
	s.pointAtStores(g, slices.DeleteFunc(s.knobsOf(g), func(k knob) bool { return strings.Contains(k.Value, "${") }))
	s.parts = append(s.parts, g)
}

var (
	sqlName          = regexp.MustCompile(`(?i)\.sql$`)
	isDown           = regexp.MustCompile(`(?i)(^|[/._-])(down|rollback|undo)(\.sql$|/)|(^|/)U\d[\d._]*__|(^|/)(revert|verify)/`)
	migrationsFolder = regexp.MustCompile(`(?i)^(.*/)?[\w-]*(migrat\w+|schemas?|changelog)/`)
	otherDialect     = regexp.MustCompile(`(?i)mysql|maria|sqlite|mssql|sqlserver|oracle|clickhouse|cockroach`)
	schemaName       = regexp.MustCompile(`(?i)schema|structure|init|tables|ddl|setup|^(db|database)\.`)
	digits           = regexp.MustCompile(`\d+`)
)

// findMigrations returns the up files of the nearest folder of migrations, or else the files that make tables in the likeliest folder.
func (s *service) findMigrations() (best []string) {
	groups, folders := map[string][]string{}, []string(nil)
	for _, file := range s.named(sqlName) {
		area := areaOf(file)
		if isDown.MatchString(file) || otherDialect.MatchString(file) || file == s.schema.copyName || area != inProduct && !strings.HasPrefix(file, "scripts/") {
			continue
		}
		folder := migrationsFolder.FindString(file)
		if folder == "" && !createsTable.MatchString(s.text(file)) && digits.FindString(path.Base(file)[:1]) == "" {
			continue
		}
		folder = cmp.Or(folder, path.Dir(file)+"/")
		groups[folder], folders = append(groups[folder], file), append(folders, folder)
	}
	var most []bool
	for _, folder := range slices.Compact(folders) {
		files := groups[folder]
		clues := []bool{
			slices.ContainsFunc(files, func(file string) bool { return createsTable.MatchString(s.text(file)) }),
			slices.ContainsFunc(s.schema.toolSources, func(source string) bool { return strings.HasPrefix(files[0]+"/", source+"/") }),
			strings.HasPrefix(folder, s.parts[0].dir+"/"),
			strings.Contains(strings.ToLower(folder), "migrat"),
			schemaName.MatchString(path.Base(files[0])),
		}
		if clues[0] && (most == nil || outweighs(clues, most)) {
			best, most = files, clues
		}
	}
	slices.SortFunc(best, func(a, b string) int { return strings.Compare(byVersion(a), byVersion(b)) })
	return best
}

// byVersion returns a key by which 2 comes before 10, and Flyway's repeatable migrations last.
func byVersion(file string) string {
	return digits.ReplaceAllStringFunc(strings.NewReplacer("/R__", "/~", "__", " ").Replace(file), func(number string) string { return fmt.Sprintf("%020s", number) })
}

// downMark starts the down part for goose, sql-migrate, dbmate and tern.
var downMark = regexp.MustCompile(`(?mi)^-- *(\+goose +down|\+migrate +down|migrate:down)|^---- create above / drop below ----`)

func (s *service) initFiles() []string {
	if s.schema.usesFound {
		return slices.Concat(s.schema.mounted, s.schema.found)
	}
	return s.schema.mounted
}

func (s *service) needsCopy() bool {
	return slices.ContainsFunc(s.initFiles(), func(file string) bool { return downMark.MatchString(s.text(file)) })
}

// writeSchema writes the copy of the up parts, if the config names it.
func (s *service) writeSchema() error {
	if !s.needsCopy() {
		return nil
	}
	var out page
	for _, file := range s.initFiles() {
		out.line("-- The up part of %q.\n%s\n;", file, strings.TrimSpace(downMark.Split(strings.TrimPrefix(s.text(file), "\ufeff"), 2)[0]))
	}
	err := create(s.path(s.schema.copyName), out.Bytes())
	switch {
	case !errors.Is(err, fs.ErrExist):
		return err
	case s.text(s.schema.copyName) != out.String():
		return fmt.Errorf("%s already exists and was left as it is; move it, since the up parts of the migrations go there", s.path(s.schema.copyName))
	}
	return nil
}
