package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

// capabilities are those that containerd gives by default. They count only in the node's user namespace.
var capabilities = []string{
	"CAP_AUDIT_WRITE", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL", "CAP_MKNOD",
	"CAP_NET_BIND_SERVICE", "CAP_NET_RAW", "CAP_SETFCAP", "CAP_SETGID", "CAP_SETPCAP", "CAP_SETUID", "CAP_SYS_CHROOT",
}

func (c *container) spec(root, network, self string) (*specs.Spec, error) {
	env := c.Env
	if !slices.ContainsFunc(env, func(variable string) bool { return strings.HasPrefix(variable, "HOME=") }) {
		env = append(slices.Clip(env), "HOME="+c.user.Home)
	}
	mounts, err := c.mounts(self)
	return &specs.Spec{
		Version: "1.0.2", Hostname: c.Hostname, Root: &specs.Root{Path: root, Readonly: c.ReadOnly}, Mounts: mounts,
		Process: &specs.Process{
			Args: c.user.command(c.Args), Env: env, Cwd: cmp.Or(c.Dir, "/"), NoNewPrivileges: true,
			Capabilities: &specs.LinuxCapabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities},
		},
		Linux: &specs.Linux{
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
				{Type: specs.NetworkNamespace, Path: network},
			},
			// If racelab runs as root, so does the container, and the machine's settings must be out of its reach.
			ReadonlyPaths: []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"},
			MaskedPaths:   []string{"/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/scsi", "/proc/timer_list", "/sys/firmware"},
		},
	}, err
}

func (c *container) mounts(self string) ([]specs.Mount, error) {
	all := []specs.Mount{
		{Destination: "/proc", Type: "proc", Source: "proc", Options: []string{"nosuid", "noexec", "nodev"}},
		{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "mode=755"}},
		{Destination: "/dev/pts", Type: "devpts", Source: "devpts", Options: []string{"nosuid", "noexec", "newinstance", "ptmxmode=0666"}},
		{Destination: "/sys", Type: "sysfs", Source: "sysfs", Options: []string{"nosuid", "noexec", "nodev", "ro"}},
	}
	wanted := slices.Clone(c.Mounts)
	if !c.user.isRoot() {
		wanted = append(wanted, nodeapi.Mount{From: self, To: selfInContainer, ReadOnly: true})
	}
	slices.SortStableFunc(wanted, func(a, b nodeapi.Mount) int { return len(a.To) - len(b.To) })
	for _, m := range wanted {
		source, err := partOf(m)
		if err != nil {
			return nil, fmt.Errorf("mount %s: %w", m.To, err)
		}
		options := []string{"rbind"}
		if m.ReadOnly { // Unlike "ro", this leaves the flags that a user namespace may not change.
			options = append(options, "rro")
		}
		all = append(all, specs.Mount{Destination: m.To, Type: "bind", Source: source, Options: options})
	}
	return all, nil
}

// partOf fails if a link that a container has left in the volume leads out of it.
func partOf(m nodeapi.Mount) (string, error) {
	if m.SubPath == "" {
		return m.From, nil
	}
	volume, err := os.OpenRoot(m.From)
	if err != nil {
		return "", err
	}
	defer volume.Close()
	if _, err := volume.Stat(m.SubPath); err != nil {
		if err := volume.MkdirAll(m.SubPath, 0o755); err != nil {
			return "", err
		}
	}
	return filepath.Join(m.From, m.SubPath), nil
}
