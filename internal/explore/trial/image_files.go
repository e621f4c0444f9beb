package trial

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/runtime/runner"
)

// imageFiles returns the mounts by which a program finds the files of its Deployment's image, and
// its working folder there. There are none unless cluster.images says where that image is.
func (p *ownPod) imageFiles(ctx context.Context, volumes []runner.Mount) (mounts []runner.Mount, workDir string, err error) {
	supplies := p.stage.lane.runner.supplies
	if supplies == nil || p.stage.config.Cluster.Images[p.Container.Image].From == "" {
		return nil, "", nil
	}
	image, err := supplies.Image(ctx, p.Container.Image, true)
	if err != nil {
		return nil, "", err
	}
	if len(p.release.Command.Words) == 1 { // Further words may be paths in the project.
		workDir = path.Join("/", cmp.Or(p.Container.WorkingDir, image.Dir))
	}
	mounts, err = lackingFiles(image.Root, "/", volumes)
	return mounts, workDir, err
}

// systemFolders stay the machine's, whose programs and libraries must fit each other.
var systemFolders = strings.Fields("/bin /boot /dev /lib /lib32 /lib64 /proc /run /sbin /sys /tmp /usr/bin /usr/lib /usr/lib64 /usr/sbin /var")

// lackingFiles returns what an image has in dir, and neither this machine nor a volume has.
func lackingFiles(root, dir string, volumes []runner.Mount) (mounts []runner.Mount, _ error) {
	entries, err := os.ReadDir(filepath.Join(root, dir))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		to := path.Join(dir, entry.Name())
		_, absence := os.Lstat(to)
		holdsVolume := slices.ContainsFunc(volumes, func(m runner.Mount) bool { return strings.HasPrefix(m.To, to+"/") })
		switch {
		case entry.Type() == os.ModeSymlink, slices.Contains(systemFolders, to), slices.ContainsFunc(volumes, func(m runner.Mount) bool { return m.To == to }):
		case absence != nil && !holdsVolume:
			mounts = append(mounts, runner.Mount{From: filepath.Join(root, to), To: to})
		case entry.IsDir():
			inner, err := lackingFiles(root, to, volumes)
			if err != nil {
				return nil, err
			}
			mounts = append(mounts, inner...)
		}
	}
	return mounts, nil
}
