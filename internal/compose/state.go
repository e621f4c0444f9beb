package compose

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/racelab/racelab/internal/runtime/rundir"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/server/apiserver"
	"github.com/racelab/racelab/internal/server/pgserver"
)

//go:embed links.json
var links []byte

// secrets are made at the first start, and last until Down.
type secrets struct {
	Kubernetes       apiserver.Credentials
	PostgresPassword string
}

func (s *Stack) path(name ...string) string { return filepath.Join(s.Dir, filepath.Join(name...)) }

// initialised looks for the file that initialise writes last.
func (s *Stack) initialised() bool {
	_, err := os.Stat(s.path("secrets.json"))
	return err == nil
}

// prepare makes all that docker-compose.yml names, and sets its variables.
func (s *Stack) prepare(ctx context.Context) (secrets, error) {
	var kept secrets
	built, err := s.build(ctx)
	if err != nil {
		return kept, err
	}
	if !s.initialised() {
		if err := s.initialise(ctx, built); err != nil {
			return kept, fmt.Errorf("set up %s: %w", s.Dir, err)
		}
	}
	// A stack that is already up may have come from another version of the tool.
	nettool, err := os.ReadFile(built.nettool)
	if err == nil {
		err = renameio.WriteFile(s.path("shared", "nettool"), nettool, 0o755)
	}
	if err != nil {
		return kept, err
	}
	data, err := os.ReadFile(s.path("secrets.json"))
	if err == nil {
		err = json.Unmarshal(data, &kept)
	}
	if err != nil {
		return kept, fmt.Errorf("read the credentials in %s (make down starts afresh): %w", s.Dir, err)
	}
	// Postgres refuses to run as root.
	user := fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())
	postgresUser := user
	if os.Geteuid() == 0 {
		postgresUser = fmt.Sprintf("%d:%[1]d", runner.Nobody)
	}
	s.Variables = append(s.Variables, built.variables...)
	s.Variables = append(s.Variables, "RACELAB_COMPOSE_DIR="+s.Dir, "RACELAB_COMPOSE_USER="+user,
		"RACELAB_COMPOSE_POSTGRES_USER="+postgresUser, "RACELAB_COMPOSE_PASSWORD="+kept.PostgresPassword)
	return kept, nil
}

func (s *Stack) initialise(ctx context.Context, built images) error {
	// Containers of an earlier stack would keep mounts that are about to go.
	if err := s.Down(ctx); err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(s.Dir, 0o700), os.Mkdir(s.path("shared"), 0o755), os.Mkdir(s.path("apiserver"), 0o700)); err != nil {
		return err
	}
	credentials, err := apiserver.NewCredentials("toxiproxy")
	if err != nil {
		return err
	}
	made := secrets{Kubernetes: credentials, PostgresPassword: rand.Text()}
	err = errors.Join(
		os.WriteFile(s.path("shared", "links.json"), links, 0o644),
		credentials.Write(s.path("apiserver")),
		s.writeOperatorKubeconfigs(credentials))
	if err != nil {
		return err
	}
	if err := s.initPostgres(ctx, built.postgres, made.PostgresPassword); err != nil {
		return err
	}
	data, err := json.Marshal(made)
	return errors.Join(err, renameio.WriteFile(s.path("secrets.json"), data, 0o600))
}

// writeOperatorKubeconfigs writes one for each operator's link to the API server.
func (s *Stack) writeOperatorKubeconfigs(credentials apiserver.Credentials) error {
	var all []struct{ Name, Listen string }
	err := json.Unmarshal(links, &all)
	for _, link := range all {
		if client, ok := strings.CutSuffix(link.Name, "-apiserver"); ok && client != "host" {
			config, configErr := credentials.Kubeconfig("toxiproxy"+link.Listen, "default")
			err = errors.Join(err, configErr, os.WriteFile(s.path("shared", client+".kubeconfig"), config, 0o600))
		}
	}
	return err
}

// initPostgres runs initdb in a temporary folder, since its unprivileged user
// may not be able to reach the checkout.
func (s *Stack) initPostgres(ctx context.Context, server pgserver.Installation, password string) (err error) {
	temporary, err := rundir.Create()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, temporary.Remove()) }()
	made := filepath.Join(temporary.Path, "postgres")
	if err := os.Mkdir(made, 0o700); err != nil {
		return err
	}
	if err := server.Init(ctx, made, password); err != nil {
		return err
	}
	if err := os.CopyFS(s.path("postgres"), os.DirFS(made)); err != nil {
		return err
	}
	return filepath.WalkDir(s.path("postgres"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o700)
		}
		if err == nil && os.Geteuid() == 0 {
			err = os.Lchown(path, runner.Nobody, runner.Nobody)
		}
		return err
	})
}
