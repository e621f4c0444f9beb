// Package wiring tells what a program's variable or flag is for, and gives it the value that it needs in a run.
package wiring

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Stores are those of a project, with the hosts by which its programs reach them.
type Stores struct {
	Postgres, Etcd bool
	// Primaries, Replicas and Members are hosts. Others are those of any other service.
	Primaries, Replicas, Members, Others []string
}

// Setting is a variable, or an argument with the name of its flag. Value may be unknown, and so empty.
type Setting struct{ Name, Value string }

const (
	postgresURL  = "${POSTGRES_URL}"
	replicaURL   = "${POSTGRES_REPLICA_URL}"
	host         = "${POSTGRES_HOST}"
	port         = "${POSTGRES_PORT}"
	user         = "${POSTGRES_USER}"
	password     = "${POSTGRES_PASSWORD}"
	database     = "${POSTGRES_DATABASE}"
	etcdEndpoint = "${ETCD_ENDPOINTS}"
)

var (
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
	joined    = regexp.MustCompile(`^(pg|db)(host|port|user|password|pass|database|name|sslmode|url)$`)
)

// words returns those of a name, in lower case and with spaces between them.
func words(name string) string {
	spaced := strings.FieldsFunc(strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2")), func(c rune) bool { return strings.ContainsRune(" _-.", c) })
	return joined.ReplaceAllString(strings.Join(spaced, " "), "$1 $2")
}

var (
	namesPostgres = regexp.MustCompile(`\b(db|database|pg|pgsql|postgres|postgresql|psql|sql|datasource|dsn)\b|^conn(ection)? ?str(ing)?$`)
	namesReplica  = regexp.MustCompile(`\b(replica|read|reader|readonly|ro|standby|slave)\b`)
	namesOther    = regexp.MustCompile(`\b(redis|valkey|mysql|maria(db)?|mongo(db)?|sqlite|clickhouse|influx|kafka|nats|rabbit(mq)?|amqp|smtp|e?mail|s3|minio|` +
		`elastic(search)?|memcached?|cache|broker|sentry|otel|otlp|jaeger|consul|vault|proxy|upstream|test)\b`)
	namesEtcd = regexp.MustCompile(`\betcd(ctl)?( (endpoints?|urls?|addrs?|address(es)?|hosts?|servers?|cluster|nodes))?$|^endpoints$`)
)

// parts are the settings of a connection, by the last words of their names.
var parts = []struct {
	ending *regexp.Regexp
	value  string
}{
	{regexp.MustCompile(`\b(url|uri|dsn|source|conn|connection|conn(ection)? ?str(ing)?)( (replica|read|ro|primary|write|rw))?$`), postgresURL},
	{regexp.MustCompile(`\b(host|host ?name|server)$`), host},
	{regexp.MustCompile(`\b(addr|address)$`), host + ":" + port},
	{regexp.MustCompile(`\bport$`), port},
	{regexp.MustCompile(`\b(user|user ?name|user id)$`), user},
	{regexp.MustCompile(`\b(password|pass|passwd|pwd)$`), password},
	{regexp.MustCompile(`\bssl ?mode$`), "disable"},
	{regexp.MustCompile(`^(db|database|postgres|pg)$`), postgresURL},
	{regexp.MustCompile(`\b(db|database|dbname|(db|database|postgres|postgresql|pg) name)$`), database},
}

func partOf(name string) string {
	for _, part := range parts {
		if part.ending.MatchString(name) {
			return part.value
		}
	}
	return ""
}

// Point returns the value that leads a setting to a run's store, or "" if it is about none. Its program has the settings in all.
func (s Stores) Point(setting Setting, all []Setting) string {
	name := words(setting.Name)
	if s.Etcd {
		if value := s.pointAtEtcd(name, setting.Value); value != "" {
			return value
		}
	}
	if !s.Postgres {
		return ""
	}
	if value := s.pointByValue(name, setting.Value); value != "" {
		return value
	}
	hostname, _, _ := strings.Cut(setting.Value, ":")
	part := partOf(name)
	isAddress := part == postgresURL || strings.HasPrefix(part, host)
	switch {
	case namesOther.MatchString(name), strings.Contains(setting.Value, "://"), isAddress && slices.Contains(s.Others, hostname):
		return ""
	case !namesPostgres.MatchString(name) && !s.hasHostBeside(name, all):
		return ""
	case part == postgresURL && !strings.Contains(name, " ") && plainName.MatchString(setting.Value):
		return database
	case part == postgresURL && namesReplica.MatchString(name) && len(s.Replicas) > 0:
		return replicaURL
	case part == host && hostname != setting.Value:
		return host + ":" + port
	}
	return part
}

var plainName = regexp.MustCompile(`^[\w-]+$`)

// hasHostBeside reports whether a setting with the same first words names the host of Postgres.
func (s Stores) hasHostBeside(name string, all []Setting) bool {
	group := name[:strings.LastIndex(name, " ")+1]
	return group != "" && slices.ContainsFunc(all, func(other Setting) bool {
		return words(other.Name) == group+"host" && slices.Contains(s.Primaries, other.Value)
	})
}

var (
	url      = regexp.MustCompile(`^((?:jdbc:|r2dbc:)?(?:postgres(?:ql)?|pgx5?|postgis|psql|ecto)(?:\+\w+)?)://(.*@)?([^:/?]*)[^?]*(?:\?(.*))?$`)
	keyed    = regexp.MustCompile(`(?i)(^|[\s;])(host|server)=([^\s;]*)`)
	sslQuery = regexp.MustCompile(`^(ssl\w*|host|port|user|password)=`)
)

func (s Stores) pointByValue(name, value string) string {
	hostname, _, hasPort := strings.Cut(value, ":")
	isOurs := slices.Contains(s.Primaries, hostname) || slices.Contains(s.Replicas, hostname)
	if m := url.FindStringSubmatch(value); m != nil {
		if slices.Contains(s.Replicas, m[3]) || len(s.Replicas) > 0 && namesReplica.MatchString(name) {
			return replicaURL
		}
		return rebuildURL(m[1], m[2] != "" || !strings.Contains(m[1], ":"), m[4])
	}
	switch m := keyed.FindStringSubmatch(value); {
	case m != nil && slices.Contains(s.Replicas, m[3]):
		return replicaURL
	case m != nil && strings.Contains(value, ";") && !slices.Contains(s.Others, m[3]):
		return "Host=" + host + ";Port=" + port + ";Username=" + user + ";Password=" + password + ";Database=" + database
	case m != nil && (strings.Contains(value, "dbname=") || strings.Contains(value, "user=") || slices.Contains(s.Primaries, m[3])):
		return rebuildKeyed(value)
	case isOurs && hasPort && plainName.MatchString(value[len(hostname)+1:]):
		return host + ":" + port
	case isOurs && partOf(name) == host:
		return host
	}
	return ""
}

// rebuildURL keeps the scheme, which may choose a driver, and the options that are not about the connection.
func rebuildURL(scheme string, hasUser bool, query string) string {
	options := slices.DeleteFunc(strings.Split(query, "&"), func(option string) bool { return option == "" || sslQuery.MatchString(option) })
	if scheme == "postgres" {
		return strings.Join(append([]string{postgresURL}, options...), "&")
	}
	if strings.Contains(query, "sslmode=") {
		options = append(options, "sslmode=disable")
	}
	account := user + ":" + password + "@"
	if !hasUser {
		account, options = "", append(options, "user="+user, "password="+password)
	}
	return strings.TrimSuffix(scheme+"://"+account+host+":"+port+"/"+database+"?"+strings.Join(options, "&"), "?")
}

var connectionKey = regexp.MustCompile(`\b(host|port|user|password|dbname|database|ssl\w*)=('[^']*'|\S*)`)

func rebuildKeyed(value string) string {
	rest := strings.Fields(connectionKey.ReplaceAllString(value, ""))
	return strings.Join(append([]string{"host=" + host, "port=" + port, "user=" + user, "password=" + password, "dbname=" + database, "sslmode=disable"}, rest...), " ")
}

var endpoint = regexp.MustCompile(`^(https?://|etcd://)?([\w.-]+):(\d+)/?(,|$)`)

func (s Stores) pointAtEtcd(name, value string) string {
	m := endpoint.FindStringSubmatch(value)
	switch {
	case m != nil && (slices.Contains(s.Members, m[2]) || m[3] == "2379" || namesEtcd.MatchString(name)):
		return strings.Replace(m[1], "https", "http", 1) + etcdEndpoint
	case strings.Contains(name, "etcd") && value != "" && partOf(name) == user:
		return "${ETCD_USER}"
	case strings.Contains(name, "etcd") && value != "" && partOf(name) == password:
		return "${ETCD_PASSWORD}"
	case namesEtcd.MatchString(name) && value != "true" && value != "false":
		return etcdEndpoint
	}
	return ""
}

// Defaults returns the variables that the usual drivers of Postgres read, for what the values leave open.
func (s Stores) Defaults(values []string) (defaults []Setting) {
	all := strings.Join(values, " ")
	if !s.Postgres || strings.Contains(all, postgresURL) {
		return nil
	}
	for _, d := range []Setting{{"PGHOST", host}, {"PGPORT", port}, {"PGUSER", user}, {"PGPASSWORD", password}, {"PGDATABASE", database}} {
		if !strings.Contains(all, d.Value) {
			defaults = append(defaults, d)
		}
	}
	return defaults
}

// Role returns what a value from [Stores.Point] supplies. Two settings of one role stand in for each other.
func Role(value string) string {
	if strings.Contains(value, host) && strings.Contains(value, database) || strings.Contains(value, postgresURL) {
		return postgresURL
	}
	return cmp.Or(regexp.MustCompile(`\$\{\w+\}`).FindString(value), value)
}
