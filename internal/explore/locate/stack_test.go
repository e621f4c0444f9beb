package locate

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
)

// goroutine takes frames as "function file:line".
func goroutine(frames ...string) string {
	text := "goroutine 7 gp=0xc000 m=nil [select]:\n"
	for _, frame := range frames {
		function, file, _ := strings.Cut(frame, " ")
		text += fmt.Sprintf("%s({0x1, 0x2}, 0x3?)\n\t%s +0x1d fp=0xc1 sp=0xc0 pc=0x47\n", function, file)
	}
	return text + "\n"
}

func dump(goroutines ...string) string {
	return "a log line\nSIGQUIT: quit\nPC=0x48 m=0 sigcode=0\n\n" + strings.Join(goroutines, "") + "rax    0xca\nrip    0x48\n"
}

const (
	roundTrip = "net/http.(*persistConn).roundTrip net/http/transport.go:2911"
	clientGo  = "k8s.io/client-go/rest.(*Request).Do k8s.io/client-go@v0.34.2/rest/request.go:1"
)

func TestTheProgramsOwnFramesAreToldHoweverItWasBuilt(t *testing.T) {
	for name, c := range map[string]struct{ main, root, library string }{
		"trimmed":   {"shop/cmd/main.go", "shop/", clientGo},
		"in place":  {"/src/cmd/main.go", "/src/", "k8s.io/client-go/rest.(*Request).Do /go/pkg/mod/k8s.io/client-go@v0.34.2/rest/request.go:1"},
		"vendored":  {"/src/main.go", "/src/", "k8s.io/client-go/rest.(*Request).Do /src/vendor/k8s.io/client-go/rest/request.go:1"},
		"installed": {"/go/pkg/mod/example.com/shop@v1.2.0/cmd/main.go", "/go/pkg/mod/example.com/shop@v1.2.0/", clientGo},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			s, isGo := Waiting(dump(goroutine("main.main "+c.main+":9"), goroutine(roundTrip,
				"shop/logs.transport.RoundTrip "+c.root+"logs/t.go:7", "net/http.(*Client).do net/http/client.go:1", c.library,
				"shop/clientset/v1.(*carts).Create "+c.root+"clientset/v1/cart.go:5",
				"shop/ctl.(*R[...]).ensure.func1 "+c.root+"ctl/r.go:20", "shop/ctl.(*R[...]).ensure "+c.root+"ctl/r.go:18",
				"shop/ctl.Run "+c.root+"ctl/run.go:3")), history.Kubernetes)
			g.Expect(isGo).To(BeTrue())
			g.Expect(s.Place()).To(Equal("ctl.(*R).ensure ctl.Run"))
			g.Expect(Site("", Location{Stack: s}, t.TempDir()).Source.String()).To(Equal("ctl/r.go:20 in (*R).ensure"))
		})
	}
}

func TestNoGoroutineIsGuessed(t *testing.T) {
	g := NewWithT(t)
	first, second := goroutine(roundTrip, "shop/ctl.a shop/ctl/r.go:1"), goroutine(roundTrip, "shop/ctl.b shop/ctl/r.go:2")
	lease := goroutine(roundTrip, "k8s.io/client-go/tools/leaderelection/resourcelock.(*LeaseLock).Update k8s.io/client-go@v0.34.2/l.go:1")
	query := goroutine("github.com/jackc/pgx/v5/pgconn/internal/bgreader.(*BGReader).Read github.com/jackc/pgx/v5@v5.1.0/pgconn/b.go:1",
		"github.com/jackc/pgx/v5/pgconn.(*PgConn).peekMessage github.com/jackc/pgx/v5@v5.1.0/pgconn/p.go:1", "shop/ctl.c shop/ctl/r.go:3")
	place := func(output, store string) string {
		s, _ := Waiting(output, store)
		return fmt.Sprint(s.Place(), " ", s.InDoubt)
	}
	g.Expect(place(dump(first, first, lease, query), history.Kubernetes)).To(Equal("ctl.a false"))
	g.Expect(place(dump(first, second, query), history.Postgres)).To(Equal("ctl.c false"))
	g.Expect(place(dump(first, second), history.Kubernetes)).To(Equal(" true"))
	g.Expect(place(dump(goroutine(roundTrip, clientGo), first), history.Kubernetes)).To(Equal(" true"))
	g.Expect(place("SIGQUIT: quit\n\n"+first, history.Kubernetes)).To(Equal(" true"), "the dump was cut off")
	g.Expect(place("Traceback (most recent call last):\n", history.Kubernetes)).To(Equal(" false"))
}

func TestAPanicIsFoundInEachFormOfLog(t *testing.T) {
	stack := "goroutine 7 [running]:\nshop/ctl.guard.func1()\n\tshop/ctl/guard.go:4 +0x1\npanic({0x1?, 0x2?})\n\truntime/panic.go:860 +0x1\n" +
		"shop/ctl.share(...)\n\tshop/ctl/r.go:20\nshop/ctl.Run(0x1)\n\tshop/ctl/r.go:3 +0x1\n"
	for _, log := range []string{
		"panic: divide by zero\n\n" + stack,
		`ERROR	Observed a panic	{"panic": "divide by zero", "stacktrace": ` + strconv.Quote(stack) + "}\n",
		"E0101 \"Observed a panic\" panic=\"divide by zero\" stacktrace=<\n\t" + strings.ReplaceAll(stack, "\n", "\n\t") + " >\n",
	} {
		NewWithT(t).Expect(Panicking(log).Place()).To(Equal("ctl.share ctl.Run"), log)
	}
}

func TestSourceIsShownOnlyFromTheRightFile(t *testing.T) {
	g, repository := NewWithT(t), t.TempDir()
	project := filepath.Join(repository, "operator")
	g.Expect(os.MkdirAll(filepath.Join(project, "ctl"), 0o750)).To(Succeed())
	g.Expect(os.Mkdir(filepath.Join(repository, ".git"), 0o750)).To(Succeed())
	g.Expect(os.WriteFile(filepath.Join(project, "ctl", "r.go"), []byte("package ctl\n\nfunc (r *R) ensure() {\n\tcreate()\n}\n"), 0o600)).To(Succeed())
	at := func(function string) Location {
		return Location{Stack: Stack{Frames: []Frame{{"example.com/shop/ctl", function, "example.com/shop/ctl/r.go", 4}}}}
	}
	site := Site("The call", at("(*R).ensure"), project)
	g.Expect(site.Source).To(And(HaveField("File", "ctl/r.go"), HaveField("InRepository", "operator/ctl/r.go")))
	g.Expect(site.String()).To(ContainSubstring(">    4 |     create()"))
	g.Expect(Site("The call", at("other"), project).Source.Excerpt).To(BeEmpty())
	g.Expect(Site("The call", Location{Log: []string{"creating"}}, project).String()).To(ContainSubstring("| creating"))
}
