package warden

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// name makes this executable a warden. It leaves out "racelab", so that the
// wardens survive `pkill -9 -f racelab`, and do their work.
const name = "lab-warden"

// grace is how long a program may take to obey a kill signal of its own, with
// which Postgres frees its shared memory.
const grace = 5 * time.Second

//nolint:gochecknoinits // The executable may be a user's test, whose main is not ours to change.
func init() {
	if len(os.Args) != 1 {
		return
	}
	switch os.Args[0] {
	case name:
		serve()
		syscall.Exit(0)
	case mounterName:
		mountAndExec()
		syscall.Exit(1)
	case idlerName:
		syscall.Exit(0)
	}
}

// Spawn starts a warden on its end of a line. It is in a process group of its
// own, so that it survives what ends the harness's.
func Spawn(line *os.File, attributes syscall.SysProcAttr) (*os.Process, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	nothing, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer nothing.Close()
	attributes.Setpgid = true
	// The init functions of a user's test may run before ours, and need their variables.
	environment := append([]string{"GOMAXPROCS=1"}, os.Environ()...)
	return os.StartProcess(self, []string{name}, &os.ProcAttr{Env: environment, Files: []*os.File{nothing, nothing, nothing, line}, Sys: &attributes})
}

// warden looks after one program at a time.
type warden struct {
	line line
	// exits has a value when a child may have ended.
	exits chan os.Signal
	// program is the id of the one that runs, or 0. kill ends it at once.
	program int
	kill    syscall.Signal
}

type delivery struct {
	order
	output *os.File
}

// serve is a warden's life.
func serve() {
	harness, err := lineOf(3)
	if err != nil {
		return
	}
	w, stops := warden{line: harness, exits: make(chan os.Signal, 1)}, make(chan os.Signal, 1)
	signal.Notify(w.exits, syscall.SIGCHLD)
	signal.Notify(stops, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	adoptOrphans()
	defer w.killAll()
	for orders := readOrders(harness); ; {
		select {
		case next, isOpen := <-orders:
			if !isOpen {
				return
			}
			_ = send(harness, w.start(next), nil) // A broken line ends the orders too.
		case <-w.exits:
			w.reap()
		case <-stops:
			return
		}
	}
}

func readOrders(harness line) <-chan delivery {
	orders := make(chan delivery)
	go func() {
		defer close(orders)
		for {
			wanted, output, err := receive[order](harness)
			if err != nil {
				return
			}
			orders <- delivery{wanted, output}
		}
	}()
	return orders
}

func (w *warden) start(next delivery) receipt {
	defer next.output.Close()
	attributes := &os.ProcAttr{
		Dir: next.Dir, Env: append([]string{}, next.Env...), Files: []*os.File{os.Stdin, next.output, next.output},
		Sys: &syscall.SysProcAttr{Setpgid: true, Credential: next.User},
	}
	tie(attributes, next.Kill)
	started, err := next.start(attributes)
	if err != nil {
		return receipt{Error: err.Error()}
	}
	w.program, w.kill = started.Pid, next.Kill
	_ = started.Release() // reap waits for every child.
	return receipt{PID: w.program}
}

func (o order) start(attributes *os.ProcAttr) (*os.Process, error) {
	if o.View != nil {
		return startInView(o, attributes)
	}
	return os.StartProcess(o.Path, o.Args, attributes)
}

// reap collects the children that have ended, and tells the harness if the program is among them.
func (w *warden) reap() (hasChildren bool) {
	var end *ending
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			hasChildren = err == nil
			break
		}
		if pid == w.program {
			end = &ending{Status: status}
		}
	}
	if end != nil {
		end.HasLeftovers = hasChildren || hasStrays(w.program)
		w.program = 0
		_ = send(w.line, *end, nil) // The harness may be gone.
	}
	return hasChildren
}

func (w *warden) killAll() {
	if w.program != 0 {
		_ = syscall.Kill(-w.program, w.kill)
		_ = syscall.Kill(-w.program, syscall.SIGCONT)
		w.awaitProgram()
	}
	if w.program != 0 {
		_ = syscall.Kill(w.program, syscall.SIGKILL)
		w.awaitProgram()
	}
	// Each death may leave further orphans. What runs as another user cannot be killed, and is not waited for.
	for killDescendants(w.reap()) {
		select {
		case <-w.exits:
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func (w *warden) awaitProgram() {
	for timeout := time.After(grace); w.program != 0; {
		select {
		case <-w.exits:
			w.reap()
		case <-timeout:
			return
		}
	}
}
