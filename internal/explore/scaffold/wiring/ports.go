package wiring

import (
	"regexp"
	"slices"
	"strings"
)

// Listener is a setting that says where a program listens.
type Listener struct {
	// Port is the one that it has in the project, if that is known.
	Port string
	// Rank is lowest for the one that is most likely to serve the requests.
	Rank int
	// host is what comes before the port, with the colon.
	host string
}

// At returns the setting's value for a port.
func (l Listener) At(port string) string { return l.host + port }

// The ranks of a listener.
const (
	published = iota
	usual
	unusual
	// Aside is that of one for metrics and the like.
	Aside
)

var (
	namesPort    = regexp.MustCompile(`\bport$|^p$`)
	namesAddress = regexp.MustCompile(`\b(addr|address|listen|bind|listen on)$|^(http|b)$`)
	usualWords   = regexp.MustCompile(`^((http|server|srv|app|application|api|web|service|rest|listen|listening|bind|run|host|port|addr|address|on|p|b)( |$))+$`)
	namesAside   = regexp.MustCompile(`\b(grpc|rpc|metrics?|prometheus|admin|debug|pprof|health|probe|https|tls|management)\b`)
	localAddress = regexp.MustCompile(`^(?:((?:https?://)?)(0\.0\.0\.0|localhost|127\.0\.0\.1|\[::\]|\+|\*|)(:))?(\d{2,5})$`)
)

// Listens tells whether a setting is a listener. The program's container exposes some ports.
func Listens(setting Setting, exposed []string) (l Listener, ok bool) {
	name, m := words(setting.Name), localAddress.FindStringSubmatch(setting.Value)
	isPort, isAddress := namesPort.MatchString(name), namesAddress.MatchString(name)
	if m == nil && setting.Value != "" || namesOther.MatchString(name) || namesPostgres.MatchString(name) || strings.Contains(name, "etcd") {
		return l, false
	}
	if m == nil {
		m = make([]string, 5)
	}
	// No client would dial all addresses.
	isWildcard := m[3] != "" && m[2] != "localhost" && m[2] != "127.0.0.1"
	l.Port = m[4]
	switch {
	case !isPort && !isAddress && !isWildcard:
		return l, false
	case namesAside.MatchString(name):
		l.Rank = Aside
	case slices.Contains(exposed, l.Port):
		l.Rank = published
	case usualWords.MatchString(name):
		l.Rank = usual
	case isAddress && !isWildcard && m[3] != "":
		return l, false
	default:
		l.Rank = unusual
	}
	if isPort && m[2] == "" {
		l.host = m[3]
	} else if m[3] != "" || l.Port == "" {
		l.host = m[1] + "127.0.0.1:"
	}
	return l, true
}
