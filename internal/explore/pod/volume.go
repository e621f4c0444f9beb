package pod

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Volumes returns those that the container, or one of its [Template.Inits], mounts.
func (t *Template) Volumes() []corev1.Volume {
	mounts := t.Container.VolumeMounts
	for _, one := range t.Inits() {
		mounts = slices.Concat(mounts, one.Container.VolumeMounts)
	}
	return slices.DeleteFunc(slices.Clone(t.Spec.Volumes), func(v corev1.Volume) bool {
		return !slices.ContainsFunc(mounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name })
	})
}

// IsProjected reports whether a kubelet fills the volume. Any other starts as an empty folder.
func IsProjected(v corev1.Volume) bool { return partsOf(v) != nil }

// partsOf gives every kind of filled volume the form of a projected one.
func partsOf(v corev1.Volume) []corev1.VolumeProjection {
	switch {
	case v.Secret != nil:
		name := corev1.LocalObjectReference{Name: v.Secret.SecretName}
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{LocalObjectReference: name, Items: v.Secret.Items, Optional: v.Secret.Optional}}}
	case v.ConfigMap != nil:
		from := v.ConfigMap
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: from.LocalObjectReference, Items: from.Items, Optional: from.Optional}}}
	case v.DownwardAPI != nil:
		return []corev1.VolumeProjection{{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.DownwardAPI.Items}}}
	case v.Projected != nil:
		return v.Projected.Sources
	}
	return nil
}

func sourceOf(part corev1.VolumeProjection) (_ Source, items []corev1.KeyToPath, ok bool) {
	switch {
	case part.Secret != nil:
		return Source{Secret, part.Secret.Name}, part.Secret.Items, true
	case part.ConfigMap != nil:
		return Source{ConfigMap, part.ConfigMap.Name}, part.ConfigMap.Items, true
	}
	return Source{}, nil, false
}

// Required lists the sources without which a kubelet would not mount the volumes.
func (t *Template) Required() []Source {
	var sources []Source
	for _, volume := range t.Volumes() {
		for _, part := range partsOf(volume) {
			isOptional := part.Secret != nil && isSet(part.Secret.Optional) || part.ConfigMap != nil && isSet(part.ConfigMap.Optional)
			if source, _, ok := sourceOf(part); ok && !isOptional {
				sources = append(sources, source)
			}
		}
	}
	return sources
}

// File is one of a volume's.
type File struct {
	Text string
	Mode fs.FileMode
}

// Files returns the content of a volume, by its paths in there.
func (p Pod) Files(v corev1.Volume) map[string]File {
	files := map[string]File{}
	add := func(name, text string, mode *int32) {
		files[path.Clean(name)] = File{text, fs.FileMode(*cmp.Or(mode, defaultMode(v), new(int32(0o644)))).Perm()}
	}
	for _, part := range partsOf(v) {
		source, items, _ := sourceOf(part)
		data := p.Data[source]
		switch {
		case part.ServiceAccountToken != nil:
			add(part.ServiceAccountToken.Path, p.Token, nil)
		case part.DownwardAPI != nil:
			for _, item := range part.DownwardAPI.Items {
				add(item.Path, p.downward(item.FieldRef, item.ResourceFieldRef), item.Mode)
			}
		case len(items) == 0:
			for key, text := range data {
				add(key, text, nil)
			}
		}
		for _, item := range items {
			if text, ok := data[item.Key]; ok {
				add(item.Path, text, item.Mode)
			}
		}
	}
	return files
}

func defaultMode(v corev1.Volume) *int32 {
	switch {
	case v.Secret != nil:
		return v.Secret.DefaultMode
	case v.ConfigMap != nil:
		return v.ConfigMap.DefaultMode
	case v.DownwardAPI != nil:
		return v.DownwardAPI.DefaultMode
	}
	return v.Projected.DefaultMode
}

// Folder holds a filled volume as a kubelet lays it out, which programs that watch
// their files rely on: each name is a link through ..data, and an update swaps that one link.
type Folder struct {
	Path string
	// Private keeps each file's mode, for a reader that owns the files.
	Private bool
	files   map[string]File
	// version is the folder that ..data leads to.
	version string
}

const dataLink = "..data"

// Fill makes the folder hold these files, and reports whether that is a change.
func (f *Folder) Fill(files map[string]File) (changed bool, err error) {
	if f.version != "" && maps.Equal(files, f.files) {
		return false, nil
	}
	version, err := f.writeVersion(files)
	if err != nil {
		return false, err
	}
	link := filepath.Join(f.Path, dataLink)
	err = errors.Join(os.Symlink(filepath.Base(version), link+"_tmp"), os.Rename(link+"_tmp", link))
	before, after := topNames(f.files), topNames(files)
	for name := range after {
		if !before[name] {
			err = errors.Join(err, os.Symlink(filepath.Join(dataLink, name), filepath.Join(f.Path, name)))
		}
	}
	for name := range before {
		if !after[name] {
			err = errors.Join(err, os.Remove(filepath.Join(f.Path, name)))
		}
	}
	err = errors.Join(err, os.RemoveAll(f.version))
	f.files, f.version = files, version
	return true, err
}

func (f *Folder) writeVersion(files map[string]File) (string, error) {
	if err := os.MkdirAll(f.Path, 0o755); err != nil {
		return "", err
	}
	version, err := os.MkdirTemp(f.Path, "..version_")
	if err != nil {
		return "", err
	}
	err = os.Chmod(version, 0o755)
	for name, file := range files {
		if !filepath.IsLocal(name) || strings.HasPrefix(name, "..") {
			return "", fmt.Errorf("the path %q must stay within its volume", name)
		}
		name = filepath.Join(version, name)
		if file.Mode |= 0o400; !f.Private { // An image's user reads it by its group, as under an fsGroup.
			file.Mode |= 0o040
		}
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(file.Text), file.Mode))
	}
	return version, err
}

func topNames(files map[string]File) map[string]bool {
	names := map[string]bool{}
	for name := range files {
		top, _, _ := strings.Cut(name, "/")
		names[top] = true
	}
	return names
}

// Part returns the file or the folder that a subPath mounts. It does not follow later changes.
func (f *Folder) Part(subPath string) (string, error) {
	if subPath == "" {
		return f.Path, nil
	}
	if !filepath.IsLocal(subPath) {
		return "", fmt.Errorf("the subPath %q must stay within its volume", subPath)
	}
	part := filepath.Join(cmp.Or(f.version, f.Path), subPath)
	if _, err := os.Stat(part); err == nil {
		return part, nil
	}
	return part, os.MkdirAll(part, 0o755)
}
