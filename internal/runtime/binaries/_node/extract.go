package main

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
)

// extract writes an image's files under dir, and none elsewhere. All belong to this user, who
// is every user of a container. Devices are left out, since runc makes a container's own.
func extract(files io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	// A hard link may come before its file, and no file is written through a symbolic one.
	var hard, symbolic []*tar.Header
	for archive := tar.NewReader(files); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		header.Name = inRoot(header.Name)
		if err := root.MkdirAll(path.Dir(header.Name), 0o755); err != nil {
			return err
		}
		switch header.Typeflag {
		case tar.TypeDir:
			err = errors.Join(root.MkdirAll(header.Name, 0o755), root.Chmod(header.Name, header.FileInfo().Mode()&(fs.ModePerm|fs.ModeSticky)|0o700))
		case tar.TypeReg:
			err = writeFile(root, header, archive)
		case tar.TypeLink:
			hard = append(hard, header)
		case tar.TypeSymlink:
			symbolic = append(symbolic, header)
		}
		if err != nil {
			return fmt.Errorf("unpack %s: %w", header.Name, err)
		}
	}
	for _, header := range slices.Concat(symbolic, hard) {
		if err := link(root, header); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("unpack %s: %w", header.Name, err)
		}
	}
	return nil
}

func inRoot(name string) string { return path.Join(".", path.Clean("/"+name)) }

func writeFile(root *os.Root, header *tar.Header, content io.Reader) error {
	file, err := root.Create(header.Name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(header.FileInfo().Mode().Perm()|0o400), file.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
}

func link(root *os.Root, header *tar.Header) error {
	if header.Typeflag == tar.TypeLink {
		return root.Link(inRoot(header.Linkname), header.Name)
	}
	return root.Symlink(header.Linkname, header.Name)
}
