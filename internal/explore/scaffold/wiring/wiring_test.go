package wiring

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func settingOf(text string) Setting {
	name, value, _ := strings.Cut(text, "=")
	return Setting{name, value}
}

func TestWhatPointsAtAStore(t *testing.T) {
	stores := Stores{Postgres: true, Etcd: true, Primaries: []string{"db"}, Members: []string{"kv1"}, Others: []string{"mongo"}}
	for setting, want := range map[string]string{
		"X=postgres://a:b@localhost/c":             postgresURL,
		"X=jdbc:postgresql://db:5432/c":            "jdbc:postgresql://" + host + ":" + port + "/" + database + "?user=" + user + "&password=" + password,
		"X=host=db user=a dbname='b c' TimeZone=Z": "host=" + host + " port=" + port + " user=" + user + " password=" + password + " dbname=" + database + " sslmode=disable TimeZone=Z",
		"PGHOST=": host, "STORE_HOST=db": host, "STORE_PASS=a": password, "dbName=a": database, "POSTGRES_DB=a": database, "DB_ADDR=db:5432": host + ":" + port,
		"--database=shop": database, "DB_SSL_MODE=require": "disable", "DB_SOURCE=": postgresURL,
		"--peers=kv1:4001,kv2:4001": etcdEndpoint, "ETCD_URL=http://localhost:2379": "http://" + etcdEndpoint,
		"REDIS_DB=0": "", "DB_MAX_CONNS=4": "", "DB_URL=mysql://a": "", "DB_HOST=mongo": "", "ADMIN_USER=a": "", "ETCD_PREFIX=/a": "", "ETCD_PASS=a": "${ETCD_PASSWORD}", "DRIVER=db": "",
	} {
		NewWithT(t).Expect(stores.Point(settingOf(setting), []Setting{{"STORE_HOST", "db"}})).To(Equal(want), setting)
	}
}

func TestWhatAProgramListensOn(t *testing.T) {
	for setting, want := range map[string]string{
		"PORT=": "1", "APP_PORT=:8080": ":1", "ADDR=": "127.0.0.1:1", "--bind=0.0.0.0:8000": "127.0.0.1:1", "=0.0.0.0:8000": "127.0.0.1:1",
		"DB_PORT=5432": "", "SMTP_PORT=25": "", "BILLING_ADDR=localhost:9000": "", "WORKERS=16": "",
	} {
		got := ""
		if l, ok := Listens(settingOf(setting), nil); ok {
			got = l.At("1")
		}
		NewWithT(t).Expect(got).To(Equal(want), setting)
	}
}
