package scaffold

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
)

// mount is one of the container's volumeMounts.
type mount struct {
	corev1.VolumeMount
	// files are its entries in the config. Without any, a lab cannot fill it.
	files []string
	// certificate tells that it holds that of the webhooks.
	certificate bool
	// named tells that an argument or a variable leads into it.
	named bool
}

func (g *program) readMounts() {
	for _, m := range g.container.VolumeMounts {
		m.MountPath = path.Clean(m.MountPath)
		at := slices.IndexFunc(g.pod.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name })
		// A lab gives every program a temporary folder and credentials.
		if at >= 0 && m.MountPath != "/tmp" && !strings.HasSuffix(m.MountPath, "secrets/kubernetes.io/serviceaccount") {
			g.mounts = append(g.mounts, g.newMount(m, g.pod.Volumes[at]))
		}
	}
	// The deepest decides where a path leads.
	slices.SortStableFunc(g.mounts, func(a, b *mount) int { return len(b.MountPath) - len(a.MountPath) })
}

func (g *program) newMount(at corev1.VolumeMount, v corev1.Volume) *mount {
	m := &mount{VolumeMount: at}
	switch {
	case v.EmptyDir != nil, v.PersistentVolumeClaim != nil:
		m.files = []string{"path: " + quote(m.MountPath)}
	case v.ConfigMap != nil:
		g.fill(m, "ConfigMap", v.ConfigMap.Name, v.ConfigMap.Items)
	case v.Secret != nil:
		g.fill(m, "Secret", v.Secret.SecretName, v.Secret.Items)
	case v.Projected != nil:
		for _, part := range v.Projected.Sources {
			switch {
			case part.ConfigMap != nil:
				g.fill(m, "ConfigMap", part.ConfigMap.Name, part.ConfigMap.Items)
			case part.Secret != nil:
				g.fill(m, "Secret", part.Secret.Name, part.Secret.Items)
			default:
				g.warn("the %s's %s lacks what the cluster would project into it, such as a token", g.name, m.MountPath)
			}
		}
	}
	return m
}

var namesCertificate = regexp.MustCompile(`(?i)cert|tls|webhook`)

func (g *program) fill(m *mount, kind, name string, items []corev1.KeyToPath) {
	data, err := manifests.Data(g.objects, kind, name)
	_, hasKey := data["tls.key"]
	// What a chart generates would not be there, or not stay the same.
	if kind == "Secret" && g.webhookPort != 0 && m.SubPath == "" && (len(data) == 0 || hasKey) && namesCertificate.MatchString(m.Name+m.MountPath+name) {
		m.files, m.certificate = []string{fmt.Sprintf("path: %s, certificate: true", quote(m.MountPath))}, true
		if err == nil && len(data) == 0 {
			g.warn("the Secret %s is empty, so the %s may fill it and put its own CA into the webhooks; turn that off, since the API server must trust the lab's", name, g.name)
		}
		return
	} else if err != nil {
		return
	}
	source := fmt.Sprintf("%s: %s", map[string]string{"ConfigMap": "configMap", "Secret": "secret"}[kind], quote(name))
	if items == nil && m.SubPath == "" {
		m.files = append(m.files, fmt.Sprintf("path: %s, %s", quote(m.MountPath), source))
		return
	} else if items == nil {
		items = []corev1.KeyToPath{{Key: m.SubPath, Path: m.SubPath}}
	}
	for _, item := range items {
		rest, isMounted := within(path.Clean(item.Path), m.SubPath)
		if m.SubPath == "" {
			rest, isMounted = item.Path, true
		}
		if _, ok := data[item.Key]; ok && isMounted {
			m.files = append(m.files, fmt.Sprintf("path: %s, %s, key: %s", quote(path.Join(m.MountPath, rest)), source, quote(item.Key)))
		}
	}
}

// within returns the rest of a path that is dir, or lies in it.
func within(file, dir string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(file, dir)
	return rest, ok && (rest == "" || rest[0] == '/')
}

// absolutePath finds each in a value such as "a=/etc/a,b=/etc/b".
var absolutePath = regexp.MustCompile(`(^|[=,\s]|file://)(/[^,\s]*)`)

// relocate points the paths in a value at the lab's files, if it has them.
func (g *program) relocate(value string) (_ string, ok bool) {
	ok = true
	return absolutePath.ReplaceAllStringFunc(value, func(match string) string {
		parts := absolutePath.FindStringSubmatch(match)
		for _, m := range g.mounts {
			rest, isWithin := within(parts[2], m.MountPath)
			if !isWithin {
				continue
			}
			m.named, ok = true, ok && m.files != nil
			if !m.certificate {
				return parts[1] + "${" + config.Files + "}" + parts[2]
			}
			if !slices.Contains([]string{"", "/", "/tls.crt", "/tls.key", "/ca.crt"}, rest) {
				g.warn("the %s asks for %s, but the lab's certificate is tls.crt, tls.key and ca.crt; name the one that fits", g.name, parts[2])
			}
			return parts[1] + "${" + config.CertDir + "}" + rest
		}
		return match
	}), ok
}

// needsEntry is false for a certificate that the program finds without one.
func (m *mount) needsEntry() bool {
	return !m.certificate || !m.named && m.MountPath != config.PodCertDir
}

func (g *program) files() (files []string) {
	for _, m := range g.mounts {
		if m.needsEntry() {
			files = append(files, m.files...)
		}
	}
	slices.Sort(files)
	return files
}

func (g *program) nameMountsLeft() {
	for _, m := range g.mounts {
		switch {
		case m.named || !m.needsEntry():
		case m.files == nil:
			g.warn("the manifests do not fill the volume %s that the %s has at %s; if it needs that, add it under files", m.Name, g.name, m.MountPath)
		default:
			g.warn("no argument leads the %s to %s, which it finds there only with container: true; otherwise pass it ${%s}%[2]s", g.name, m.MountPath, config.Files)
		}
	}
}
