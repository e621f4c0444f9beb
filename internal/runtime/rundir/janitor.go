package rundir

import (
	"os"
	"syscall"
)

// cleanUp waits for the end of its input, and then for the run's other processes to die.
const cleanUp = `read -r _; sleep 2; find "$1" -type d ! -perm -700 -exec chmod u+rwx {} \; ; rm -rf "$1"`

// startJanitor has a shell remove the folder if this process dies before it calls dismiss.
// Where that cannot be started, the folder is left to [Sweep].
func startJanitor(path string) (dismiss func()) {
	input, lifeline, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	defer input.Close()
	// In a session of its own, no signal to our process group reaches it.
	shell, err := os.StartProcess("/bin/sh", []string{"sh", "-c", cleanUp, "racelab-janitor", path},
		&os.ProcAttr{Dir: "/", Files: []*os.File{input}, Sys: &syscall.SysProcAttr{Setsid: true}})
	return func() {
		if err == nil && shell.Kill() == nil {
			_, _ = shell.Wait() // It has nothing to tell.
		}
		_ = lifeline.Close()
	}
}
