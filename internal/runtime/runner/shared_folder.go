package runner

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/moby/moby/client"
)

func isOurs(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// shareWithGroup gives our group our own rights to what we own in dir. An image
// that runs as its own user is added to that group.
func shareWithGroup(dir string) error {
	return filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || !isOurs(info) || info.Mode()&fs.ModeSymlink != 0 {
			return err
		}
		return errors.Join(os.Lchown(path, -1, os.Getegid()), os.Chmod(path, info.Mode()|info.Mode()&0o700>>3))
	})
}

func hasForeignFolder(dir string) (found bool) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		found = found || err != nil || info.IsDir() && !isOurs(info)
		return nil
	})
	return found
}

// unlockFolders lets us empty the folders that an ended container made as its own
// user. Only the engine may change their modes, which it does for a folder that
// is copied in again. sharedDir itself still keeps other users out.
func (c *containerInstance) unlockFolders(ctx context.Context) error {
	if c.sharedDir == "" || !hasForeignFolder(c.sharedDir) {
		return nil
	}
	copied, err := c.engine.CopyFromContainer(ctx, c.id, client.CopyFromContainerOptions{SourcePath: c.sharedDir})
	if err != nil {
		return err
	}
	defer copied.Content.Close()
	var folders bytes.Buffer
	in, out := tar.NewReader(copied.Content), tar.NewWriter(&folders)
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		_, header.Name, _ = strings.Cut(header.Name, "/")
		if header.Typeflag != tar.TypeDir || header.Name == "" {
			continue
		}
		header.Mode |= 0o777
		if err := out.WriteHeader(header); err != nil {
			return err
		}
	}
	if err := out.Close(); err != nil {
		return err
	}
	_, err = c.engine.CopyToContainer(ctx, c.id, client.CopyToContainerOptions{DestinationPath: c.sharedDir, Content: &folders})
	return err
}
