package trial

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/racelab/racelab/internal/explore/config"
)

// mounts returns where a replica's container finds its files.
func (s *Stage) mounts(r *Replica) map[string]string {
	mounts := map[string]string{}
	if s.config.ServesWebhooks(r.actor) {
		mounts[config.PodCertDir] = r.variables[config.CertDir]
	}
	for _, f := range r.actor.Files {
		mounts[f.Path] = filepath.Join(r.variables[config.Files], f.Path)
	}
	return mounts
}

// writeFiles fills an installed replica's ${POD_FILES}.
func (s *Stage) writeFiles(r *Replica) error {
	root := r.variables[config.Files]
	for _, f := range r.actor.Files {
		var err error
		if f.Certificate {
			err = s.Cluster.Webhooks.WriteCertificate(filepath.Join(root, f.Path))
		} else if f.IsFolder() {
			err = os.MkdirAll(filepath.Join(root, f.Path), 0o700)
		}
		for path, text := range f.Content {
			path = filepath.Join(root, path)
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(r.variables.Expand(text)), 0o600))
		}
		if err != nil {
			return f.Place.Errorf("%w", err)
		}
	}
	return nil
}
