//go:build !linux

package warden

import (
	"errors"
	"os"
)

func startInView(order, *os.ProcAttr) (*os.Process, error) {
	return nil, errors.New("only Linux has mount namespaces")
}

func mountAndExec() {}
