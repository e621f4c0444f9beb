package runner

import (
	"context"
	"errors"
	"io"
	"os"
)

// LocalImageID returns "" if no engine answers, or if it lacks the image. It pulls nothing.
func LocalImageID(ctx context.Context, image string) string {
	e, err := connect(ctx)
	if err != nil {
		return ""
	}
	defer e.Close()
	inspected, _ := e.ImageInspect(ctx, image)
	return inspected.ID
}

// SaveImage writes an image of the engine's to a file, as `docker save` does.
func SaveImage(ctx context.Context, image, path string) error {
	e, err := connect(ctx)
	if err != nil {
		return err
	}
	defer e.Close()
	archive, err := e.ImageSave(ctx, []string{image})
	if err != nil {
		return err
	}
	defer archive.Close()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, archive)
	return errors.Join(err, file.Close())
}
