package vary

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Made-up hosts are under .invalid, which never resolves. There is no such IP
// address: a packet to an unused one still leaves the machine. So none is made up.
var (
	hosts     = []string{"example.invalid", "other.invalid"}
	urls      = []string{"https://example.invalid", "https://other.invalid", "http://example.invalid", "oci://example.invalid/example"}
	endpoints = []string{"example.invalid:8080", "other.invalid:8080"}
	images    = []string{"registry.invalid/example:1", "registry.invalid/example:2"}
	durations = []string{"1h", "2h", "30m", "60s"}
	schedules = []string{"0 3 1 1 *", "0 4 1 1 *"} // Once a year, so that none falls due in a run.
	cidrs     = []string{"192.0.2.0/24", "198.51.100.0/24"}
	emails    = []string{"one@example.invalid", "two@example.invalid"}
	sizes     = []string{"1Gi", "2Gi"}
)

var textsByFormat = map[string][]string{
	"byte": {"ZXhhbXBsZQ==", "b3RoZXI="}, "date": {"2100-01-01", "2100-01-02"}, "duration": durations,
	"date-time": {"2100-01-01T00:00:00Z", "2100-01-02T00:00:00Z"}, "datetime": {"2100-01-01T00:00:00Z", "2100-01-02T00:00:00Z"},
	"uri": urls, "url": urls, "hostname": hosts, "email": emails, "cidr": cidrs, "ipv4": nil, "ipv6": nil,
	"uuid":  {"00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"},
	"uuid4": {"00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"},
	"mac":   {"02:00:00:00:00:01", "02:00:00:00:00:02"},
}

// textsByName is searched in order, by the last words of a field's name. Where it
// has no texts, a made-up one would be wrong or would reach outside the run.
var textsByName = []struct {
	endings string
	texts   []string
}{
	{"pull policy", []string{"IfNotPresent", "Always", "Never"}},
	{"service type", []string{"ClusterIP", "NodePort", "LoadBalancer"}},
	{"dns policy", []string{"ClusterFirst", "Default", "ClusterFirstWithHostNet"}},
	{"pod management policy", []string{"OrderedReady", "Parallel"}},
	{"concurrency policy", []string{"Allow", "Forbid", "Replace"}},
	{"termination message policy", []string{"File", "FallbackToLogsOnError"}},
	{"fs group change policy", []string{"OnRootMismatch", "Always"}},
	{"internal traffic policy", []string{"Cluster", "Local"}},
	{"session affinity", []string{"None", "ClientIP"}},
	{"access mode", []string{"ReadWriteOnce", "ReadWriteMany"}},
	{"volume mode", []string{"Filesystem"}},
	{"path type", []string{"Prefix", "Exact"}},
	{"effect", []string{"NoSchedule", "PreferNoSchedule"}},
	{"log level", []string{"info", "debug"}},
	{"time zone,timezone", []string{"Etc/UTC", "Europe/Paris"}},
	{"topology key", []string{"kubernetes.io/hostname", "topology.kubernetes.io/zone"}},
	{"priority class name", []string{"system-cluster-critical"}},
	{"service account name,service account", []string{"default"}},
	{"scheduler name", []string{"default-scheduler"}},
	{"namespace,node name,runtime class name,ip,ip address,uid,api version,group,kind,resource version,field path,kubeconfig", nil},
	{"type,policy,policies,strategy,mode,operator,protocol,scheme,format,level,method,algorithm,provider,driver,action,phase,state,finalizer", nil},
	{"image", images},
	{"cpu", []string{"100m", "500m", "4"}},
	{"memory", []string{"128Mi", "512Mi", "16Gi"}},
	{"storage,size,capacity,size limit", sizes},
	{"schedule,cron", schedules},
	{"duration,timeout,interval,period,ttl,delay,retention,frequency", durations},
	{"cidr,source range", cidrs},
	{"email", emails},
	{"version,tag", []string{"1.0.0", "1.0.1", "v1.0.0"}},
	{"port", []string{"8080", "8081"}},
	{"selector", []string{"example=one", "example=two"}},
	{"sub path", []string{"example", "other"}},
	{"path,dir,directory", []string{"/example", "/other"}},
	{"arg,flag", []string{"--example", "--other"}},
}

func (s *schema) isHost() bool {
	return s.named("host", "hostname", "host name", "domain", "fqdn", "dns name", "server", "server name", "registry", "repository", "repo",
		"address", "addr", "endpoint", "broker", "proxy", "url", "uri", "webhook")
}

// texts returns candidates for a string. Current is nil, or the value to move away from.
func (s *schema) texts(current any) []any {
	own, _ := current.(string)
	if strings.Contains(own, "${") {
		return nil // It stands for something of the run's, such as a store's address.
	}
	texts, known := textsByFormat[s.Format]
	if !known {
		texts, known = s.textsLike(own)
	}
	if !known {
		texts, known = s.textsNamed()
	}
	if !known && own != "" && own != s.preset {
		texts = []string{own + "-2", own + "2"}
	}
	if !known {
		texts = append(texts, "example", "other", "third")
	}
	var values []any
	for _, text := range texts {
		values = append(values, text)
	}
	values = slices.DeleteFunc(values, func(value any) bool { return value == current || !s.fits(value) })
	if s.preset != nil && s.preset != "" && s.preset != current {
		values = append(values, s.preset)
	}
	// A text that only has the right pattern is a last resort, for a field that must have one.
	isWanted := !known || len(texts) > 0 || current == nil && s.parent != nil && slices.Contains(s.parent.Required, s.name)
	if len(values) == 0 && isWanted && !s.isHost() && !s.named("ip", "namespace") {
		values = slices.DeleteFunc(s.matches(), func(value any) bool { return couldResolve(value.(string)) || !s.fits(value) })
	}
	if known {
		return values
	}
	return values[:min(2, len(values))]
}

func (s *schema) textsNamed() (texts []string, known bool) {
	switch {
	case s.parent != nil && s.parent.isLabels():
		return nil, false
	case s.name == "type" && s.parent.named("service", "service spec"):
		return []string{"ClusterIP", "NodePort", "LoadBalancer"}, true
	case s.name == "protocol" && s.parent.isPort():
		return []string{"TCP", "UDP"}, true
	case s.isQuantity() && !s.named("cpu", "memory"):
		return sizes, true
	}
	for _, entry := range textsByName {
		if s.named(strings.Split(entry.endings, ",")...) {
			return entry.texts, true
		}
	}
	switch {
	case s.named("url", "uri", "webhook", "proxy", "endpoint"):
		return slices.Concat(urls[:2], s.ifPatterned(urls[2:], endpoints, hosts)), true
	case s.named("address", "addr", "broker"):
		return slices.Concat(endpoints, s.ifPatterned(urls, hosts)), true
	case s.isHost():
		return slices.Concat(hosts, s.ifPatterned(urls, endpoints)), true
	}
	return nil, false
}

// ifPatterned offers further forms where a pattern will pick among them.
func (s *schema) ifPatterned(forms ...[]string) []string {
	if s.Pattern == "" {
		return nil
	}
	return slices.Concat(forms...)
}

var (
	hostAndPort = regexp.MustCompile(`^([\w.-]+\.[a-zA-Z]{2,}|localhost|(?:\d+\.){3}\d+)(:\d+)?(/.*)?$`)
	numbered    = regexp.MustCompile(`^(.*?)(\d{1,9})(\D*)$`)
	version     = regexp.MustCompile(`^v?\d+(\.\d+){0,2}$`)
	percentage  = regexp.MustCompile(`^\d+%$`)
	cron        = regexp.MustCompile(`^([\d*/,-]+ ){2}([\w*/,?-]+ ){2,3}[\w*/,?-]+$|^@(every .*|[a-z]+ly)$`)
)

func couldResolve(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || hostAndPort.MatchString(text) || strings.Contains(text, "://")
}

// textsLike returns texts of the same form as own, if that has a known form.
func (s *schema) textsLike(own string) (texts []string, known bool) {
	_, addressErr := netip.ParseAddr(own)
	_, prefixErr := netip.ParsePrefix(own)
	switch link, err := url.Parse(own); {
	case own == "":
		return nil, false
	case own == "true" || own == "false":
		return []string{"true", "false"}, true
	case strings.Contains(own, "\n") || own[0] == '{' || own[0] == '[':
		return []string{own + "\n"}, true // A file in some format, which a line break does not spoil.
	case s.named("image"):
		return append(otherTag(own), images[0]), true
	case addressErr == nil:
		return nil, true
	case prefixErr == nil:
		return cidrs, true
	case err == nil && link.Host != "":
		link.Host, link.User = hosts[1], nil
		return []string{link.String()}, true
	case cron.MatchString(own):
		return schedules, true
	case percentage.MatchString(own):
		return []string{"50%", "25%"}, true
	case strings.Contains(own, "@") && hostAndPort.MatchString(own[strings.LastIndex(own, "@")+1:]):
		return emails, true
	case hostAndPort.MatchString(own) && !s.named("key", "group", "api version", "kind"):
		return []string{hostAndPort.ReplaceAllString(own, hosts[1]+"$2$3")}, true
	}
	return s.amountsLike(own)
}

// amountsLike moves a number, version, duration or quantity.
func (s *schema) amountsLike(own string) (texts []string, known bool) {
	_, durationErr := time.ParseDuration(own)
	_, quantityErr := resource.ParseQuantity(own)
	parts := numbered.FindStringSubmatch(own)
	if parts == nil || durationErr != nil && quantityErr != nil && !version.MatchString(own) {
		return nil, false
	}
	number, _ := strconv.Atoi(parts[2])
	numbers := []int{number + 1}
	if parts[3] != "" && parts[1] == "" { // With a unit, it is no count of pods.
		numbers[0] = max(1, 2*number)
	}
	if number > 1 && !s.within("storage") { // A volume cannot shrink.
		numbers = append(numbers, number-1)
	}
	for _, n := range numbers {
		texts = append(texts, parts[1]+strconv.Itoa(n)+parts[3])
	}
	return texts, true
}

func otherTag(image string) []string {
	image, _, _ = strings.Cut(image, "@")
	at := strings.LastIndex(image, ":")
	if at <= strings.LastIndex(image, "/") {
		return []string{image + ":1"}
	}
	if parts := numbered.FindStringSubmatch(image[at:]); parts != nil {
		number, _ := strconv.Atoi(parts[2])
		return []string{image[:at] + parts[1] + strconv.Itoa(number+1) + parts[3]}
	}
	return []string{image[:at] + ":1"}
}
