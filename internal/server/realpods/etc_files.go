package realpods

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// resolvConf returns that of a pod with the spec.
func (r Ranges) resolvConf(namespace string, spec *corev1.PodSpec) string {
	cluster := strings.TrimSuffix(domain, ".")
	servers, searches, options := []string{r.resolver().String()}, []string{namespace + ".svc." + cluster, "svc." + cluster, cluster}, []string{"ndots:5"}
	if spec.DNSPolicy == corev1.DNSNone {
		servers, searches, options = nil, nil, nil
	}
	if own := spec.DNSConfig; own != nil {
		servers, searches = slices.Concat(servers, own.Nameservers), slices.Concat(searches, own.Searches)
		for _, option := range own.Options { // A later one wins.
			if option.Value != nil {
				option.Name += ":" + *option.Value
			}
			options = append(options, option.Name)
		}
	}
	var text strings.Builder
	for _, server := range servers {
		fmt.Fprintln(&text, "nameserver", server)
	}
	fmt.Fprintf(&text, "search %s\noptions %s\n", strings.Join(searches, " "), strings.Join(options, " "))
	return text.String()
}

func hostnameOf(pod *corev1.Pod) string {
	const longest = 63
	if pod.Spec.Hostname != "" {
		return pod.Spec.Hostname
	}
	return strings.TrimRight(pod.Name[:min(len(pod.Name), longest)], "-.")
}

func hostsOf(pod *corev1.Pod) string {
	names := hostnameOf(pod)
	if pod.Spec.Subdomain != "" {
		names = fmt.Sprintf("%s.%s.%s.svc.%s %[1]s", names, pod.Spec.Subdomain, pod.Namespace, strings.TrimSuffix(domain, "."))
	}
	lines := []string{"127.0.0.1 localhost", "::1 localhost ip6-localhost", pod.Status.PodIP + " " + names}
	for _, alias := range pod.Spec.HostAliases {
		lines = append(lines, alias.IP+" "+strings.Join(alias.Hostnames, " "))
	}
	return strings.Join(lines, "\n") + "\n"
}
