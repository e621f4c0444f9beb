package node_test

import (
	"bufio"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
	"github.com/racelab/racelab/internal/runtime/node"
)

// TestHarnessOfANode is the process that the next test kills.
func TestHarnessOfANode(t *testing.T) {
	programs := filepath.SplitList(os.Getenv("NODE_PROGRAMS"))
	if len(programs) != 4 {
		t.Skip("another test runs this one")
	}
	gateway := netip.MustParseAddr("198.18.0.1")
	n := labtest.Must(node.Start(t.Context(), node.Programs{Node: programs[0], Runc: programs[1]},
		nodeapi.Setup{Gateway: gateway, Local: []netip.Prefix{netip.PrefixFrom(gateway, 32)}}))(t)
	labtest.Check(t, n.Do(t.Context(), nodeapi.Request{AddPod: &nodeapi.Pod{ID: "pod", Address: gateway.Next()}}))
	reader, writer, err := os.Pipe()
	labtest.Check(t, err)
	labtest.Check(t, n.Run(t.Context(), nodeapi.Container{
		ID: "lasting-tenant", Pod: "pod", Root: programs[3], User: "26", Args: []string{"/tenant", "put", "/written=1", "serve", "80"},
		Mounts: []nodeapi.Mount{{From: programs[2], To: "/tenant"}},
	}, writer))
	fmt.Println(n.PID(), labtest.Must(bufio.NewReader(reader).ReadString('\n'))(t))
	_, _ = io.Copy(io.Discard, os.Stdin) // That stays open.
}

func TestNothingOfANodeOutlivesASIGKILL(t *testing.T) {
	g, programs, image := NewWithT(t), labtest.NeedRealPods(t), t.TempDir()
	harness := exec.Command(os.Args[0], "-test.run=^TestHarnessOfANode$")
	harness.Env = append(os.Environ(), "NODE_PROGRAMS="+strings.Join([]string{programs.Node, programs.Runc, labtest.Tenant(t), image}, ":"))
	defer labtest.Must(harness.StdinPipe())(t).Close()
	output := bufio.NewReader(labtest.Must(harness.StdoutPipe())(t))
	labtest.Check(t, harness.Start())
	said := labtest.Must(output.ReadString('\n'))(t)
	if !strings.HasSuffix(said, " serving\n") {
		t.Fatal(said, string(labtest.Must(io.ReadAll(output))(t)))
	}
	// While this is open, no other namespace gets its number.
	namespace := labtest.Must(os.Open("/proc/" + strings.Fields(said)[0] + "/ns/user"))(t)
	defer namespace.Close()
	own := labtest.Must(os.Readlink(namespace.Name()))(t)
	inside := func() (found []string) {
		for _, link := range labtest.Must(filepath.Glob("/proc/[0-9]*/ns/user"))(t) {
			// A zombie, which waits for its new parent, has no network any more.
			if _, err := os.Readlink(filepath.Dir(link) + "/net"); err == nil {
				if target, _ := os.Readlink(link); target == own {
					found = append(found, link)
				}
			}
		}
		return found
	}
	g.Expect(inside()).To(HaveLen(2), "the node, and the container's first process")
	g.Expect(os.ReadFile("/proc/self/mountinfo")).NotTo(ContainSubstring("lasting-tenant"))
	g.Expect(filepath.Glob("/sys/fs/cgroup/*/*lasting-tenant*")).To(BeEmpty())

	labtest.Check(t, harness.Process.Kill())
	_ = harness.Wait()

	g.Eventually(inside, labtest.Patience).Should(BeEmpty())
	g.Expect(os.ReadDir(image)).To(BeEmpty())
	g.Expect(filepath.Join(nodeapi.Scratch, "containers", "lasting-tenant")).NotTo(BeADirectory())
}

func TestTheNodeRefusesToRunInTheMachinesNamespaces(t *testing.T) {
	programs := labtest.NeedRealPods(t)
	// It has no line either, so it would stop at that before any change.
	said, _ := exec.Command(programs.Node, nodeapi.Serve, programs.Runc).CombinedOutput()
	NewWithT(t).Expect(string(said)).To(ContainSubstring("only in namespaces of its own"))
}
