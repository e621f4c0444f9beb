package netns_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/netns"
	"github.com/racelab/racelab/internal/runtime/warden"
)

// TestMain also plays the program in the namespace.
func TestMain(m *testing.M) {
	switch address := os.Getenv("ADDRESS"); os.Getenv("ROLE") {
	case "":
		m.Run()
	case "client":
		fmt.Print(get(address))
		os.Exit(3)
	case "server":
		fmt.Print(http.ListenAndServe(address, saying("inside")))
	case "interfaces":
		all, _ := net.InterfaceAddrs()
		for _, own := range all {
			fmt.Println(netip.MustParsePrefix(own.String()).Addr().IsLoopback())
		}
	}
}

func saying(text string) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, text) })
}

func get(address string) string {
	response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get("http://" + address)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// start returns the program, and a function that waits for it and gives its output.
func start(t *testing.T, n *netns.Network, role, address string) (*warden.Process, func() string) {
	g := NewWithT(t)
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	g.Expect(err).NotTo(HaveOccurred())
	defer output.Close()
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stdout = []string{"ROLE=" + role, "ADDRESS=" + address}, output
	process, err := n.Start(cmd, syscall.SIGKILL)
	g.Expect(err).NotTo(HaveOccurred())
	return process, func() string {
		<-process.Done()
		text, _ := os.ReadFile(output.Name())
		return string(text)
	}
}

func open(t *testing.T, hidden string) *netns.Network {
	labtest.Need(t, "network namespaces", netns.Available())
	pool := new(netns.Pool)
	t.Cleanup(func() { NewWithT(t).Expect(pool.Close()).To(Succeed()) })
	n, err := pool.Open(func(port uint16) bool { return fmt.Sprint("127.0.0.1:", port) == hidden })
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return n
}

func TestAProgramReachesLoopbackAndHasNoOtherInterface(t *testing.T) {
	g := NewWithT(t)
	service, hidden := httptest.NewServer(saying("outside")), httptest.NewServer(saying("hidden"))
	defer service.Close()
	defer hidden.Close()
	n := open(t, hidden.Listener.Addr().String())

	client, output := start(t, n, "client", service.Listener.Addr().String())
	g.Expect(output()).To(Equal("outside"))
	g.Expect(client.Status()).To(Equal(3))
	_, output = start(t, n, "client", hidden.Listener.Addr().String())
	g.Expect(output()).To(ContainSubstring("connection refused"))
	_, output = start(t, n, "interfaces", "")
	g.Expect(output()).To(MatchRegexp(`^(true\n)+$`))
	g.Expect(n.Close()).To(Succeed())
}

func TestAProgramIsReachedWhereItIsPublishedAndEndsWithItsNetwork(t *testing.T) {
	g, n := NewWithT(t), open(t, "")
	free := httptest.NewServer(nil)
	address := free.Listener.Addr().String()
	free.Close()
	g.Expect(n.Publish(address)).To(Succeed())
	g.Expect(n.Dial(t.Context(), address)).Error().To(MatchError(ContainSubstring("refused")))

	server, wait := start(t, n, "server", address)
	g.Eventually(get).WithArguments(address).WithTimeout(time.Minute).Should(Equal("inside"))
	_, output := start(t, n, "client", address)
	g.Expect(output()).To(Equal("inside"))

	g.Expect(n.Close()).To(Succeed())
	wait()
	g.Expect(server.Status()).To(Equal(137))
}
