package binaries

import (
	"os"
	"path/filepath"
	"strings"
)

// Substitute is what the user has named in place of a stock program.
type Substitute struct {
	Path, Image string
	// From is the variable that names it, or the image if there are both.
	From string
}

// SubstituteFor returns the zero value if the user has named nothing.
func SubstituteFor(name string, platform Platform) Substitute {
	variable := "RACELAB_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	path, image := os.Getenv(variable+"_BINARY"), os.Getenv(variable+"_IMAGE")
	switch assets := os.Getenv("KUBEBUILDER_ASSETS"); {
	case image != "":
		return Substitute{path, image, variable + "_IMAGE"}
	case path != "":
		return Substitute{Path: path, From: variable + "_BINARY"}
	case assets != "" && platform == Native():
		if _, err := os.Stat(filepath.Join(assets, name)); err == nil {
			return Substitute{Path: filepath.Join(assets, name), From: "KUBEBUILDER_ASSETS"}
		}
	}
	return Substitute{}
}
