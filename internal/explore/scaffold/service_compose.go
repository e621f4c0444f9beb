package scaffold

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/scaffold/compose"
)

var (
	composeName = regexp.MustCompile(`^(docker-)?compose([.-][\w.-]+)?\.ya?ml$`)
	plainName   = regexp.MustCompile(`^(docker-)?compose\.ya?ml$`)
)

// readCompose returns the services of the first file that has a store, or else of the first file. The plain names come first.
func (s *service) readCompose() (first []compose.Service, err error) {
	files := slices.DeleteFunc(s.named(composeName), func(file string) bool { return strings.Contains(file, ".override.") || areaOf(file) != inProduct })
	isVariant := func(file string) bool { return !plainName.MatchString(path.Base(file)) }
	for i, file := range slices.Concat(slices.DeleteFunc(slices.Clone(files), isVariant), files) {
		stem := strings.TrimSuffix(file, path.Ext(file))
		overrides := slices.DeleteFunc([]string{stem + ".override.yaml", stem + ".override.yml"}, func(name string) bool { return !s.exists(name) })
		services, err := compose.Read(s.text, append([]string{file}, overrides...)...)
		switch {
		case err != nil && i == 0:
			return nil, err
		case slices.ContainsFunc(services, func(c compose.Service) bool { return s.kindOf(c) == isPostgres || s.kindOf(c) == isEtcd }):
			return services, nil
		case i == 0:
			first = services
		}
	}
	return first, nil
}

// serviceKind is what a service of a Compose file is to a lab.
type serviceKind int

const (
	isForeign serviceKind = iota
	isPostgres
	isEtcd
	// isPooler stands before Postgres, so its clients go straight there.
	isPooler
	// isMigrator is a tool that applies the project's SQL.
	isMigrator
	isOwnProgram
)

var imageKinds = []struct {
	kind serviceKind
	name *regexp.Regexp
}{
	{isPostgres, regexp.MustCompile(`^(postgres(ql)?(-repmgr|-\d[\w-]*)?|postgis|timescaledb(-ha|-postgis)?|pgvector|pgvecto-rs|pgautoupgrade|paradedb|citus|spilo.*)$`)},
	{isEtcd, regexp.MustCompile(`^etcd(-a[mr][dm]64)?$`)},
	{isPooler, regexp.MustCompile(`^(pgbouncer|pgpool|pgcat|odyssey)$`)},
	{isMigrator, regexp.MustCompile(`^(migrate|flyway|dbmate|goose(-docker)?|atlas|liquibase|sqitch|tern)$`)},
}

func (s *service) imageOf(c compose.Service) compose.Image {
	if c.Build == nil {
		return compose.Image{From: c.Image}
	}
	return compose.ReadImage(s.text(dockerfilePath(c.Build)), c.Build.Target)
}

func dockerfilePath(b *compose.Build) string {
	return path.Join(b.Context, cmp.Or(b.Dockerfile, "Dockerfile"))
}

var clientTool = regexp.MustCompile(`\b(psql|pg_dump|pg_restore|etcdctl)\b`)

func (s *service) kindOf(c compose.Service) serviceKind {
	from, command := imageName(s.imageOf(c).From), strings.Join(slices.Concat(c.Entrypoint, c.Command), " ")
	for _, known := range imageKinds {
		switch {
		case !known.name.MatchString(from):
		case known.kind == isPostgres && clientTool.MatchString(command) && !strings.Contains(command, "pg_basebackup"):
			return isMigrator
		case known.kind == isEtcd && clientTool.MatchString(command):
			return isForeign
		default:
			return known.kind
		}
	}
	if c.Build != nil || slices.ContainsFunc(s.code.mains(), func(dir string) bool { return s.isBuiltAs(dir, from, s.recipes) }) || from == s.code.nameOf(".") {
		return isOwnProgram
	}
	return isForeign
}

var (
	replicaName    = regexp.MustCompile(`(?i)replica|standby|slave|secondary|follower`)
	replicaCommand = regexp.MustCompile(`pg_basebackup|primary_conninfo`)
	isForTests     = regexp.MustCompile(`(?i)(\b|_)(tests?|e2e|lint)(\b|_)`)
)

func isReplica(c compose.Service) bool {
	return replicaName.MatchString(c.Name+c.Environment["POSTGRESQL_REPLICATION_MODE"]) || replicaCommand.MatchString(strings.Join(slices.Concat(c.Entrypoint, c.Command), " "))
}

// takeStores notes the hosts of the stores, and the SQL that is mounted for them.
func (s *service) takeStores(services []compose.Service) {
	var primaries []string
	for _, c := range services {
		switch kind := s.kindOf(c); {
		case kind == isPostgres && isReplica(c):
			s.stores.Replicas = append(s.stores.Replicas, c.Hosts()...)
		case kind == isPostgres && isForTests.MatchString(c.Name), kind == isPooler:
			s.stores.Primaries = append(s.stores.Primaries, c.Hosts()...)
		case kind == isPostgres:
			s.stores.Primaries, primaries = append(s.stores.Primaries, c.Hosts()...), append(primaries, c.Name)
			s.takeInitScripts(c)
		case kind == isEtcd:
			s.stores.Members = append(s.stores.Members, c.Hosts()...)
			s.members++
		case kind == isMigrator:
			s.schema.hasTool = true
			for _, mount := range c.Volumes {
				s.schema.toolSources = append(s.schema.toolSources, mount.Source)
			}
		}
	}
	s.stores.Postgres, s.stores.Etcd = len(s.stores.Primaries) > 0, s.members > 0
	if len(primaries) > 1 {
		s.warn("a run has one database, which stands for all of %s", strings.Join(primaries, ", "))
	}
}

// takeOwn finds the project's programs, and warns of the services that a run will lack.
func (s *service) takeOwn(services []compose.Service) {
	var missing []string
	for _, c := range services {
		kind := s.kindOf(c)
		if built := slices.IndexFunc(services, func(o compose.Service) bool { return o.Build != nil && o.Image != "" && o.Image == c.Image }); kind == isForeign && built >= 0 {
			kind, c.Build = isOwnProgram, services[built].Build
		}
		isAwaited := slices.ContainsFunc(services, func(o compose.Service) bool { return o.DependsOn[c.Name] == compose.Completed })
		isOptional := isForTests.MatchString(c.Name) || len(c.Profiles) > 0 && !isAwaited && !isMigration.MatchString(c.Name)
		var parts []*part
		if kind == isOwnProgram && !isOptional {
			parts = s.partsOf(c)
		}
		for _, g := range parts {
			g.once = g.once || isAwaited || isMigration.MatchString(c.Name)
		}
		s.parts = append(s.parts, parts...)
		if parts != nil || kind != isOwnProgram && kind != isForeign {
			continue
		}
		s.stores.Others = append(s.stores.Others, c.Hosts()...)
		for _, port := range c.Ports {
			if kind == isForeign {
				s.foreignPorts = append(s.foreignPorts, port.Published)
			}
		}
		if !isOptional {
			missing = append(missing, c.Name)
		}
	}
	s.warnOfMissing(missing)
}

func (s *service) warnOfMissing(names []string) {
	if names != nil {
		s.warn("a run does not have these services of the Compose file: %s; if a program needs one, start it yourself and add network: host", strings.Join(names, ", "))
	}
}
