package pgserver

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/racelab/racelab/internal/runtime/runner"
)

// Copy gives home a cluster of its own, from the one that Init has made in template. That is some ten times as quick.
func Copy(template, home string) error {
	data := filepath.Join(home, "data")
	if err := os.CopyFS(data, os.DirFS(filepath.Join(template, "data"))); err != nil {
		return err
	}
	if err := os.Chmod(data, 0o700); err != nil || os.Geteuid() != 0 {
		return err
	}
	return filepath.WalkDir(home, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chown(path, runner.Nobody, runner.Nobody)
	})
}

// MakeStandby has the cluster in home follow its primary from its next start on.
func MakeStandby(home string) error {
	return os.WriteFile(filepath.Join(home, "data", "standby.signal"), nil, 0o666) // Its folder is the server's alone.
}

// ReplicationFlags returns the further flags of a server that may have a standby, or be that of the server at peer.
func ReplicationFlags(peer, password string) []string {
	host, port, _ := net.SplitHostPort(peer)
	return []string{
		"-c", fmt.Sprintf("primary_conninfo=host=%s port=%s user=%s password=%s", host, port, Superuser, password),
		"-c", "wal_keep_size=256MB", "-c", "wal_retrieve_retry_interval=50ms",
	}
}
