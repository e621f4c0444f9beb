package binaries

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// errMismatch stops a run, where any other failure of a download may lead to a
// build: someone should learn that a host serves the wrong bytes.
var errMismatch = errors.New("checksum mismatch")

// download puts the pin's official binary in the cache, unless another run has
// got it meanwhile.
func (c *Cache) download(ctx context.Context, pin Pin, platform Platform, progress *meter) error {
	official, ok := pin.asset(platform)
	if !ok {
		return fmt.Errorf("%s has no official binary for %s", pin.Name, platform)
	}
	unlock, err := c.Lock(ctx, pin.entry(platform))
	if err != nil {
		return err
	}
	defer unlock()
	binary := c.path(pin, platform)
	if intact(binary) {
		return nil
	}

	client := newClient(c.origin.patience)
	defer client.HTTPClient.CloseIdleConnections()
	sums, address := c.origin.address(official.folder+"/"+official.sums), c.origin.address(official.folder+"/"+official.file)
	listing, err := fetchText(ctx, client, sums)
	if err != nil {
		return err
	}
	want, ok := findSum(listing, official.file)
	if !ok {
		return fmt.Errorf("%s has no SHA-256 for %s", sums.Redacted(), official.file)
	}

	// The file has no name, so nothing is left of it however the run ends.
	file, err := os.CreateTemp(c.Dir, "download-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	size, err := fetchFile(ctx, client, address, file, progress.add(pin))
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, size)); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%w: refused %s, whose SHA-256 is %s, since %s says %s", errMismatch, address.Redacted(), got, official.sums, want)
	}
	content, err := official.open(io.NewSectionReader(file, 0, size))
	if err == nil {
		err = install(content, binary)
	}
	if err != nil {
		return fmt.Errorf("unpack %s: %w", official.file, err)
	}
	return nil
}

// findSum returns the file's SHA-256 from what sha256sum printed, or from a
// listing that is one sum alone.
func findSum(listing, file string) (string, bool) {
	alone := len(strings.Fields(listing)) == 1
	for line := range strings.Lines(listing) {
		fields := strings.Fields(line)
		named := len(fields) == 2 && path.Base(strings.TrimPrefix(fields[1], "*")) == file
		if named || alone && len(fields) == 1 {
			sum, err := hex.DecodeString(fields[0])
			return hex.EncodeToString(sum), err == nil && len(sum) == sha256.Size
		}
	}
	return "", false
}

// open returns the binary that the downloaded file is, or holds.
func (a asset) open(file *io.SectionReader) (io.Reader, error) {
	if a.member == "" {
		return file, nil
	}
	if path.Ext(a.file) == ".zip" {
		archive, err := zip.NewReader(file, file.Size())
		if err != nil {
			return nil, err
		}
		return archive.Open(a.member)
	}
	plain, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	archive := tar.NewReader(plain)
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, fmt.Errorf("it holds no file %s", a.member)
		case err != nil:
			return nil, err
		case path.Clean(header.Name) == a.member && header.Typeflag == tar.TypeReg:
			return archive, nil
		}
	}
}

// install writes the binary and its checksum. The caller holds the entry's lock.
func install(content io.Reader, binary string) error {
	// As with a build, the next run clears the work folder of one that was killed.
	work := filepath.Join(filepath.Dir(binary), "work")
	if err := os.MkdirAll(work, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	file, err := renameio.NewPendingFile(binary, renameio.WithTempDir(work), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // The work folder goes anyway.
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return writeChecksum(binary)
}
