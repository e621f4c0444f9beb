package realpods

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/racelab/racelab/internal/explore/pod"
	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
	"github.com/racelab/racelab/internal/runtime/node"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// describe works out what the node is to start. The caller holds the sandbox's lock.
func (r *run) describe(image node.Image) (nodeapi.Container, error) {
	s, view := r.sandbox, r.sandbox.view(r.spec)
	own, err := view.EnvOver(s.pods.serviceVariables(s.latest()), nil)
	if err != nil { // The kubelet has seen all that it needs, and that has gone since.
		return nodeapi.Container{}, errors.Join(errNotYet, err)
	}
	c := nodeapi.Container{
		ID: r.id, Pod: string(s.uid), Hostname: hostnameOf(s.latest()), Root: image.Root, Dir: cmp.Or(r.spec.WorkingDir, image.Dir),
		Args: commandOf(r.spec, image.Image, own), Env: environment(image.Env, hostnameOf(s.latest()), own),
	}
	if len(c.Args) == 0 {
		return c, errors.New("neither the container nor its image has a command")
	}
	secure(&c, image.User, view.Spec.SecurityContext, r.spec.SecurityContext)
	if c.Mounts, err = s.mountsOf(view, own); err != nil {
		return c, err
	}
	standard := map[string]string{
		"/etc/hosts": s.dir("hosts"), "/etc/hostname": s.dir("hostname"), "/etc/resolv.conf": s.dir("resolv.conf"), "/dev/shm": s.dir("shm"),
		cmp.Or(r.spec.TerminationMessagePath, corev1.TerminationMessagePathDefault): r.messageFile(),
	}
	for _, to := range slices.Sorted(maps.Keys(standard)) {
		if !slices.ContainsFunc(c.Mounts, func(m nodeapi.Mount) bool { return m.To == to }) {
			c.Mounts = append(c.Mounts, nodeapi.Mount{From: standard[to], To: to})
		}
	}
	c.Mounts = append(c.Mounts, binaryMounts(image, c.Args[0])...)
	return c, os.WriteFile(s.outside(r.messageFile()), nil, 0o666)
}

// binaryMounts also show the binary wherever the pod looks for a program of its name.
func binaryMounts(image node.Image, program string) (mounts []nodeapi.Mount) {
	if image.Binary == "" {
		return nil
	}
	paths := image.Entrypoint[:1:1]
	if path.IsAbs(program) && program != paths[0] && path.Base(program) == path.Base(paths[0]) {
		paths = append(paths, program)
	}
	for _, to := range paths {
		mounts = append(mounts, nodeapi.Mount{From: image.Binary, To: to, ReadOnly: true})
	}
	return mounts
}

func commandOf(c *corev1.Container, image nodeapi.Image, env map[string]string) []string {
	var own []string
	for _, word := range slices.Concat(c.Command, c.Args) {
		own = append(own, pod.Expand(word, env))
	}
	switch {
	case len(c.Command) > 0:
		return own
	case len(c.Args) > 0:
		return slices.Concat(image.Entrypoint, own)
	}
	return slices.Concat(image.Entrypoint, image.Cmd)
}

func environment(ofImage []string, hostname string, own map[string]string) (list []string) {
	all := map[string]string{"PATH": defaultPath, "HOSTNAME": hostname}
	for _, variable := range ofImage {
		name, value, _ := strings.Cut(variable, "=")
		all[name] = value
	}
	maps.Copy(all, own)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		list = append(list, name+"="+all[name])
	}
	return list
}

func secure(c *nodeapi.Container, imageUser string, ofPod *corev1.PodSecurityContext, own *corev1.SecurityContext) {
	ofPod, own = cmp.Or(ofPod, &corev1.PodSecurityContext{}), cmp.Or(own, &corev1.SecurityContext{})
	user, group, _ := strings.Cut(imageUser, ":")
	if id := cmp.Or(own.RunAsUser, ofPod.RunAsUser); id != nil {
		user, group = strconv.FormatInt(*id, 10), ""
	}
	if id := cmp.Or(own.RunAsGroup, ofPod.RunAsGroup); id != nil {
		group = strconv.FormatInt(*id, 10)
	}
	c.User = strings.TrimSuffix(cmp.Or(user, "0")+":"+group, ":")
	c.NonRoot, c.ReadOnly = ptr.Deref(cmp.Or(own.RunAsNonRoot, ofPod.RunAsNonRoot), false), ptr.Deref(own.ReadOnlyRootFilesystem, false)
}

// serviceVariables returns those by which a container finds the API server, and the Services of its namespace.
func (p *Pods) serviceVariables(own *corev1.Pod) map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	env, links := map[string]string{}, ptr.Deref(own.Spec.EnableServiceLinks, true)
	asVariable := func(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "-", "_")) }
	for name, service := range p.directory.services {
		address, err := netip.ParseAddr(service.Spec.ClusterIP)
		if err != nil || name != apiService && (!links || name.Namespace != own.Namespace) {
			continue
		}
		prefix := asVariable(name.Name)
		env[prefix+"_SERVICE_HOST"] = address.String()
		for _, port := range slices.Backward(service.Spec.Ports) { // The first has the last word.
			number, protocol := fmt.Sprint(port.Port), strings.ToLower(string(port.Protocol))
			url, link := fmt.Sprintf("%s://%s:%s", protocol, address, number), fmt.Sprintf("%s_PORT_%s_%s", prefix, number, port.Protocol)
			env[prefix+"_SERVICE_PORT"], env[prefix+"_PORT"] = number, url
			env[link], env[link+"_PROTO"], env[link+"_PORT"], env[link+"_ADDR"] = url, protocol, number, address.String()
			if port.Name != "" {
				env[prefix+"_SERVICE_PORT_"+asVariable(port.Name)] = number
			}
		}
	}
	return env
}
