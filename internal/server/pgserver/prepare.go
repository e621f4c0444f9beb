package pgserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/internal/runtime/runner"
)

// Superuser is the user that Init creates.
const Superuser = "postgres"

// Init creates a cluster in home/data, on the host. If the harness is root, home
// goes to the unprivileged user, since Postgres refuses to run as root.
func (i Installation) Init(ctx context.Context, home, password string) error {
	passwordFile := filepath.Join(home, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(filepath.Dir(i.Binary), "initdb"), "--no-sync", "--no-locale", "--encoding=UTF8",
		"--username="+Superuser, "--auth=scram-sha-256", "--pwfile="+passwordFile, "--pgdata="+filepath.Join(home, "data"))
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: runner.Nobody, Gid: runner.Nobody}}
		if err := errors.Join(os.Chown(home, runner.Nobody, runner.Nobody), os.Chown(passwordFile, runner.Nobody, runner.Nobody)); err != nil {
			return err
		}
	}
	if i.Image != "" {
		return nil // Its entry point runs initdb.
	}
	var output bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = home, []string{"TZ=GMT", "LC_ALL=C", "PATH=/usr/bin:/bin"}, &output, &output
	if err := child.Run(ctx, cmd); err != nil {
		return fmt.Errorf("initdb in %s (as root, TMPDIR must be open to other users): %w\n%s", home, err, output.String())
	}
	// In a container, clients do not come from loopback.
	return os.WriteFile(filepath.Join(home, "data", "pg_hba.conf"), []byte("host all,replication all all scram-sha-256\n"), 0o600)
}

// Flags returns the flags of a server on the cluster in home.
func Flags(home, host, port string) []string {
	flags := []string{"-D", filepath.Join(home, "data"), "-h", host, "-p", port}
	for _, setting := range []string{
		"fsync=off", "full_page_writes=off", "jit=off", "max_connections=300",
		// Each observed database takes one slot and one sender.
		"wal_level=logical", "max_replication_slots=150", "max_wal_senders=150",
		// This keeps it out of /dev/shm, where a kill would leave it.
		"dynamic_shared_memory_type=mmap",
	} {
		flags = append(flags, "-c", setting)
	}
	return flags
}

var libraryPath = regexp.MustCompile(`(?m)(/\S+) \(0x`)

// Needs lists what the binary needs beside it in an image with no base.
func (i Installation) Needs(ctx context.Context) ([]string, error) {
	said, err := exec.CommandContext(ctx, filepath.Join(filepath.Dir(i.Binary), "pg_config"), "--sharedir", "--pkglibdir").Output()
	share, lib, _ := strings.Cut(strings.TrimSpace(string(said)), "\n")
	if err != nil {
		return nil, fmt.Errorf("pg_config, beside %s: %w", i.Binary, err)
	}
	modules, _ := filepath.Glob(filepath.Join(lib, "*.so"))
	modules = slices.DeleteFunc(modules, func(path string) bool { return strings.Contains(path, "llvmjit") })
	linked, err := exec.CommandContext(ctx, "ldd", append([]string{i.Binary}, modules...)...).Output()
	if err != nil {
		return nil, fmt.Errorf("ldd %s: %w", i.Binary, err)
	}
	needs := append([]string{share}, modules...)
	for _, match := range libraryPath.FindAllStringSubmatch(string(linked), -1) {
		needs = append(needs, match[1])
	}
	if _, err := os.Stat("/usr/share/zoneinfo"); err == nil {
		needs = append(needs, "/usr/share/zoneinfo")
	}
	slices.Sort(needs)
	return slices.Compact(needs), nil
}
