// Package locate finds the line of a program that makes a call, or that panics.
//
// While a call is held at the gate, SIGQUIT makes a program in Go print every
// goroutine's stack, stripped or not. That ends the program, so it is done in a run
// of its own, which is thrown away.
package locate

import (
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/maruel/panicparse/v2/stack"

	"github.com/racelab/racelab/history"
)

// Frame is a line of the program's own code.
type Frame struct {
	// Package is an import path. Function leaves out closures and type arguments.
	Package, Function string
	// File is as the compiler recorded it.
	File string
	Line int
}

// Stack is what a program showed of one goroutine.
type Stack struct {
	// Frames are its own, from the innermost.
	Frames []Frame
	// InDoubt tells that there are none since the goroutine could not be told. Another run may tell.
	InDoubt bool
	// Main is the file of the program's main function, if known.
	Main string
}

var (
	goroutineStart = regexp.MustCompile(`(?m)^[ \t]*goroutine \d+ .*\]:$`)
	// registers end a whole dump.
	registers = regexp.MustCompile(`(?m)^(rip|eip|pc)\s+0x`)
	closures  = regexp.MustCompile(`\[\.\.\.\]|(\.(func|gowrap|deferwrap)\d+|-range\d+|-fm).*`)
)

// goroutinesIn parses each by itself, so that a line that cannot be read spoils only one.
func goroutinesIn(text string) [][]Frame {
	var all [][]Frame
	starts := goroutineStart.FindAllStringIndex(text, -1)
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		snapshot, _, _ := stack.ScanSnapshot(strings.NewReader(text[start[0]:end]), io.Discard, &stack.Opts{}) // It keeps what it read before an error.
		if snapshot == nil || len(snapshot.Goroutines) == 0 {
			continue
		}
		var frames []Frame
		for _, call := range snapshot.Goroutines[0].Stack.Calls {
			frames = append(frames, Frame{call.Func.ImportPath, call.Func.Name, call.RemoteSrcPath, call.Line})
		}
		all = append(all, frames)
	}
	return all
}

// A goroutine that waits for a store has one of these in the name of a frame.
var (
	waitsForHTTP = regexp.MustCompile(`^net/http\.\(\*persistConn\)\.roundTrip$|ClientConn\)\.[rR]oundTrip$`)
	waitsFor     = map[string]*regexp.Regexp{
		history.Postgres: regexp.MustCompile(`/pgconn\.|/lib/pq\.|/go-pg/pg|/pgdriver\.`),
		history.Etcd:     regexp.MustCompile(`/etcdserverpb\.\(\*kVClient\)\.|^net/http\.\(\*persistConn\)\.roundTrip$`),
	}
	// clients take a call from the program. What they call of it in turn, such as a logging transport, wraps every call alike.
	clients = regexp.MustCompile(`^net/http\.\(\*Client\)\.|^k8s\.io/client-go/rest\.|^database/sql\.ctxDriver|/etcdserverpb\.\(\*kVClient\)\.`)
	// chores wait for a store too, but for none of the calls that a finding is about.
	chores = regexp.MustCompile(`client-go/tools/(leaderelection/resourcelock|record|events)\.|WaitForNotification|/lib/pq\.\(\*Listener|\.watchCancel`)
)

// Waiting finds, in what a program printed at SIGQUIT, the goroutine that waits for
// a store. If several do, at different places, it names none.
func Waiting(output, store string) (_ Stack, isGo bool) {
	_, dump, isGo := strings.Cut(output, "SIGQUIT: quit")
	if !isGo || !registers.MatchString(dump) {
		return Stack{InDoubt: isGo}, isGo
	}
	waits, known := waitsFor[store]
	if !known {
		waits = waitsForHTTP
	}
	goroutines := goroutinesIn(dump)
	var s Stack
	for _, frames := range goroutines {
		if at := slices.IndexFunc(frames, func(f Frame) bool { return f.name() == "main.main" }); at >= 0 {
			s.Main = frames[at].File
		}
	}
	found := false
	for _, frames := range goroutines {
		if !has(frames, waits) || has(frames, chores) {
			continue
		}
		own := s.own(callers(frames))
		if found && !slices.Equal(own[:min(len(own), 2)], s.Frames[:min(len(s.Frames), 2)]) {
			return Stack{InDoubt: true}, true
		}
		s.Frames, found = own, true
	}
	return s, true
}

// callers returns the frames above the outermost client's.
func callers(frames []Frame) []Frame {
	for i, f := range slices.Backward(frames) {
		if clients.MatchString(f.name()) {
			return frames[i+1:]
		}
	}
	return frames
}

// unquote undoes what a structured log does to a stack.
var unquote = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `"goroutine `, "\ngoroutine ")

// Panicking finds the first goroutine in a log that panics.
func Panicking(log string) Stack {
	if at := strings.Index(log, "panic"); at >= 0 {
		for _, frames := range goroutinesIn(unquote.Replace(log[at:])) {
			// The frames above the panic are of what recovers it.
			for i, f := range slices.Backward(frames) {
				if f.Function == "panic" || f.name() == "runtime.gopanic" {
					frames = frames[i+1:]
					break
				}
			}
			if own := (Stack{}).own(frames); len(own) > 0 {
				return Stack{Frames: own}
			}
		}
	}
	return Stack{}
}

func (f Frame) name() string { return f.Package + "." + f.Function }

func has(frames []Frame, name *regexp.Regexp) bool {
	return slices.ContainsFunc(frames, func(f Frame) bool { return name.MatchString(f.name()) })
}

func (s Stack) own(frames []Frame) []Frame {
	var own []Frame
	for _, f := range frames {
		if s.owns(f) && !generated.MatchString(f.File) {
			f.Function = closures.ReplaceAllString(f.Function, "")
			own = append(own, f)
		}
	}
	return own
}

var (
	// generated files are the program's own, and never hold its bug.
	generated = regexp.MustCompile(`/clientset/|/zz_generated|\.pb\.go$|^<autogenerated>$`)
	// versioned captures the folder of a module from the cache, and the module's path there.
	versioned = regexp.MustCompile(`^(?:.*/pkg/mod/)?([^@]+)@v\d[^/]*/`)
	// standard has the first word of each package of the standard library that can call or be called by a program.
	standard = strings.Fields(`archive bufio bytes cmp compress container context crypto database debug encoding errors expvar flag fmt go hash html
		image index internal io iter log maps math mime net os path plugin reflect regexp runtime slices sort strconv strings structs sync syscall
		testing text time unicode unique vendor weak`)
)

// owns tells the main module's frames by their paths, since an image gives no build information.
func (s Stack) owns(f Frame) bool {
	if module := versioned.FindStringSubmatch(f.File); module != nil {
		// A program that was installed by version has one too. And its main package may be a module within its library's.
		main := versioned.ReplaceAllString(s.Main, "$1/")
		return strings.HasPrefix(main, module[1]+"/")
	}
	first, _, _ := strings.Cut(f.Package, "/")
	return f.Package != "" && !slices.Contains(standard, first) && !strings.Contains(f.File, "/vendor/") && path.Ext(f.File) == ".go"
}

// placeDepth reaches past a helper, its retry and the client beneath them.
const placeDepth = 4

// Place names the innermost functions, in a way that a moved line or file leaves alone.
func (s Stack) Place() string {
	var names []string
	for _, f := range s.Frames {
		if name := path.Base(f.Package) + "." + f.Function; len(names) < placeDepth && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}
