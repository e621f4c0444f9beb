package binaries

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

var servers = []string{"etcd", "toxiproxy", "kube-apiserver", "kube-controller-manager"}

func TestRealServersRunAfterADownload(t *testing.T) {
	if testing.Short() { // labtest.NeedServers would be an import cycle.
		t.Skip("this test builds servers")
	}
	g := NewWithT(t)
	t.Setenv("RACELAB_SERVERS", "source")
	usual, err := OpenCache(t.Output())
	g.Expect(err).NotTo(HaveOccurred())
	m := newMirror(t, "download")
	pins, built := m.pins("etcd", "toxiproxy"), map[string][]byte{}
	for _, pin := range pins {
		path, err := usual.Build(t.Context(), pin, Native())
		g.Expect(err).NotTo(HaveOccurred())
		built[pin.Name], err = os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
	}
	m.publishEtcd(Native(), built["etcd"])
	m.publish(toxiproxyFolder+"toxiproxy-server-"+Native().String(), "checksums.txt", built["toxiproxy"])

	for i, want := range []string{"etcd Version: " + EtcdRelease, "toxiproxy-server version"} {
		path, err := m.cache.Build(t.Context(), pins[i], Native())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(path).To(HavePrefix(m.cache.Dir))
		g.Expect(exec.CommandContext(t.Context(), path, "--version").Output()).To(ContainSubstring(want))
	}
}

func TestDownloadsRunSideBySide(t *testing.T) {
	m := newMirror(t, "download")
	// No binary is served until all have been asked for.
	var asked sync.WaitGroup
	asked.Add(len(servers))
	all, allAsked := context.WithCancel(t.Context())
	go func() { asked.Wait(); allAsked() }()
	for _, file := range []string{
		etcdFolder + "etcd-v" + EtcdRelease + "-linux-amd64.tar.gz", toxiproxyFolder + "toxiproxy-server-linux-amd64",
		apiServerFile, kubeFolder + "kube-controller-manager",
	} {
		arrived := sync.OnceFunc(asked.Done)
		m.faults[file] = func(w http.ResponseWriter, r *http.Request, _ int) {
			arrived()
			<-all.Done()
			m.serve(w, r)
		}
	}
	m.Expect(m.fill(linux, append(servers, "etcd")...)).To(Succeed())
	for _, name := range servers {
		m.expectCached(linux, name, content(name))
	}
	m.Expect(m.stored()).To(HaveLen(2 * len(servers)))
	m.Expect(m.count("")).To(Equal(2 * len(servers)))
}

func TestEtcdForMacOSComesFromAZip(t *testing.T) {
	m := newMirror(t, "download")
	m.publishEtcd(mac, content("for a Mac"))
	m.Expect(m.fill(mac, "etcd")).To(Succeed())
	m.expectCached(mac, "etcd", content("for a Mac"))
}

func TestWhatIsCachedCostsNoRequest(t *testing.T) {
	m := newMirror(t, "source")
	built := m.withoutCompiler()
	m.Expect(m.fill(linux, "etcd")).To(Succeed())
	m.Expect(m.count("")).To(BeZero())
	m.open("download")
	m.Expect(m.fill(linux, "etcd", "toxiproxy")).To(Succeed())
	for _, mode := range []string{"auto", "download", "source"} {
		m.open(mode)
		for _, pin := range m.pins("etcd", "toxiproxy") {
			m.Expect(m.cache.Build(t.Context(), pin, linux)).To(BeARegularFile())
		}
	}
	m.expectCached(linux, "etcd", built)
	m.expectCached(linux, "toxiproxy", content("toxiproxy"))
	m.Expect(m.count("")).To(Equal(2))
}

func TestRunsAtOnceDownloadOnceAndAgainAfterDamage(t *testing.T) {
	m := newMirror(t, "download")
	pin, errs := m.pins("kube-apiserver")[0], make(chan error)
	for range 4 {
		go func() { errs <- m.cache.Fill(t.Context(), []Pin{pin}, linux) }()
	}
	for range 4 {
		m.Expect(<-errs).To(Succeed())
	}
	m.Expect(m.count(apiServerFile)).To(Equal(1))

	m.Expect(os.Truncate(m.cache.path(pin, linux), 10)).To(Succeed())
	m.Expect(m.cache.Build(t.Context(), pin, linux)).To(BeARegularFile())
	m.expectCached(linux, pin.Name, content(pin.Name))
}

func TestSlowDownloadShowsHowFarItIsAndStoresNothingYet(t *testing.T) {
	m := newMirror(t, "download")
	goOn, release := context.WithCancel(t.Context())
	defer release()
	m.faults[apiServerFile] = func(w http.ResponseWriter, r *http.Request, _ int) {
		m.serveHalf(w, r)
		<-goOn.Done()
		body := m.files[apiServerFile]
		_, _ = w.Write(body[len(body)/2:])
	}
	progress, done := &meter{cache: m.cache}, make(chan error)
	pin := m.pins("kube-apiserver")[0]
	go func() { done <- m.cache.download(t.Context(), pin, linux, progress) }()
	m.Eventually(func() float64 { _, share := progress.status(); return share }, time.Minute).Should(Equal(0.5))
	m.Expect(m.stored()).To(BeEmpty())
	release()
	m.Expect(<-done).To(Succeed())
	progress.close()
	m.expectCached(linux, pin.Name, content(pin.Name))
	m.Expect(m.said.String()).To(MatchRegexp(`downloaded 0.1 of 0.1 MB of kube-apiserver [\d.]+ \(\w+\)\n$`))
}

func TestPassingFaultIsRetried(t *testing.T) {
	for name, c := range map[string]struct {
		first func(*mirror, http.ResponseWriter, *http.Request)
		// rest is what the second request asks for.
		rest string
		// ranges is false for a server that sends the whole file whatever is asked.
		ranges bool
	}{
		"busy":               {func(_ *mirror, w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }, "", true},
		"cut off":            {(*mirror).serveHalf, "bytes=75000-", true},
		"cut off, no ranges": {(*mirror).serveHalf, "bytes=75000-", false},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t, "download")
			asked := make(chan string, 4)
			m.faults[apiServerFile] = func(w http.ResponseWriter, r *http.Request, try int) {
				if try == 1 {
					c.first(m, w, r)
					return
				}
				if asked <- r.Header.Get("Range"); !c.ranges {
					r.Header.Del("Range")
				}
				m.serve(w, r)
			}
			m.Expect(m.fill(linux, "kube-apiserver")).To(Succeed())
			m.expectCached(linux, "kube-apiserver", content("kube-apiserver"))
			m.Expect(asked).To(Receive(Equal(c.rest)))
		})
	}
}

func TestLastingFaultFailsADownloadOrLeadsToABuild(t *testing.T) {
	answer := func(m *mirror, handler http.HandlerFunc) {
		m.faults[apiServerFile] = func(w http.ResponseWriter, r *http.Request, _ int) { handler(w, r) }
	}
	for cause, fault := range map[string]func(*mirror){
		"kube-apiserver: 404 Not Found":        func(m *mirror) { delete(m.files, apiServerFile) },
		"kube-apiserver.sha256: 404 Not Found": func(m *mirror) { delete(m.files, apiServerFile+".sha256") },
		"has no SHA-256 for kube-apiserver":    func(m *mirror) { m.files[apiServerFile+".sha256"] = []byte("<html>\nLog in\n</html>") },
		"kube-apiserver: unexpected EOF":       func(m *mirror) { answer(m, m.serveHalf) },
		"502 Bad Gateway": func(m *mirror) {
			answer(m, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
		},
		"i/o timeout": func(m *mirror) {
			answer(m, func(w http.ResponseWriter, r *http.Request) { m.serveHalf(w, r); <-r.Context().Done() })
			m.cache.origin.patience.silence = 50 * time.Millisecond
		},
	} {
		t.Run(cause, func(t *testing.T) {
			m := newMirror(t, "download")
			built := m.withoutCompiler()
			fault(m)
			m.Expect(m.fill(linux, "kube-apiserver")).To(MatchError(And(
				HavePrefix("download kube-apiserver "+KubernetesRelease), ContainSubstring(cause), ContainSubstring("RACELAB_SERVERS=source"))))
			m.Expect(m.stored()).To(BeEmpty())

			m.cache.origin.insist = false
			m.Expect(m.fill(linux, "kube-apiserver")).To(Succeed())
			m.Expect(m.said.String()).To(MatchRegexp(`(?m)^cannot download kube-apiserver .*%s.*; building from source$`, cause))
			m.expectCached(linux, "kube-apiserver", built)
		})
	}
}

func TestMirrorThatHangsUpIsOneLineWithoutItsPassword(t *testing.T) {
	m := newMirror(t, "auto")
	built := m.withoutCompiler()
	for file := range m.files {
		m.faults[file] = func(http.ResponseWriter, *http.Request, int) { panic(http.ErrAbortHandler) }
	}
	t.Setenv("RACELAB_MIRROR", strings.Replace(m.server.URL, "//", "//user:secret@", 1))
	m.open("auto")
	m.Expect(m.fill(linux, servers...)).To(Succeed())
	first, rest, _ := strings.Cut(m.said.String(), "\n")
	m.Expect(first).To(MatchRegexp(`^cannot download etcd \S+, toxiproxy \S+, kube-apiserver \S+, kube-controller-manager \S+ \(.*SHA256SUMS: .*\); building from source$`))
	m.Expect(first).NotTo(ContainSubstring("secret"))
	m.Expect(rest).NotTo(ContainSubstring("cannot download"))
	for _, name := range servers {
		m.expectCached(linux, name, built)
	}
}

func TestMismatchIsRefusedByNameAndNotBuiltOver(t *testing.T) {
	for name, file := range map[string]string{
		"etcd": etcdFolder + "etcd-v" + EtcdRelease + "-linux-amd64.tar.gz", "toxiproxy": toxiproxyFolder + "toxiproxy-server-linux-amd64",
		"kube-apiserver": apiServerFile,
	} {
		m := newMirror(t, "auto")
		m.withoutCompiler()
		m.files[file][5]++ // In a gzip header this is the time, so the archive still opens.
		m.Expect(m.fill(linux, name, "kube-controller-manager")).To(MatchError(And(
			HavePrefix("download "+name), ContainSubstring("checksum mismatch: refused "+m.server.URL+file+","))))
		m.Expect(m.stored()).To(ConsistOf("kube-controller-manager", "kube-controller-manager.sum"))
	}
}

func TestArchiveWithoutTheServerIsRefused(t *testing.T) {
	m := newMirror(t, "download")
	name := etcdFolder + "etcd-v" + EtcdRelease + "-linux-"
	m.publish(name+"arm64.tar.gz", "SHA256SUMS", m.files[name+"amd64.tar.gz"])
	m.Expect(m.fill(Platform{"linux", "arm64"}, "etcd")).To(MatchError(ContainSubstring("holds no file etcd-v" + EtcdRelease + "-linux-arm64/etcd")))
	m.Expect(m.stored()).To(BeEmpty())
}

func TestInterruptedDownloadLeavesNothingAndBuildsNothing(t *testing.T) {
	m := newMirror(t, "auto")
	m.withoutCompiler()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	m.faults[apiServerFile] = func(w http.ResponseWriter, r *http.Request, _ int) {
		m.serveHalf(w, r)
		interrupt()
	}
	m.Expect(m.cache.Fill(ctx, m.pins("kube-apiserver"), linux)).To(MatchError(context.Canceled))
	m.Expect(m.stored()).To(BeEmpty())
	m.Expect(m.said.String()).NotTo(ContainSubstring("building"))
}

func TestWhatHasNoOfficialBinaryIsBuiltWithNoRequest(t *testing.T) {
	m := newMirror(t, "download")
	built := m.withoutCompiler()
	// These have none anywhere, so not even "download" can ask for one.
	m.Expect(m.fill(linux, "relay", "workflow-controller")).To(Succeed())
	m.expectCached(linux, "relay", built)
	m.Expect(m.said.String()).NotTo(ContainSubstring("download"))

	const cause = "kube-apiserver has no official binary for darwin-arm64"
	m.Expect(m.fill(mac, "kube-apiserver")).To(MatchError(ContainSubstring(cause)))
	m.open("auto")
	m.Expect(m.fill(mac, "kube-apiserver")).To(Succeed())
	m.Expect(m.said.String()).To(ContainSubstring("(" + cause + "); building from source\n"))
	m.expectCached(mac, "kube-apiserver", built)
	m.Expect(m.count("")).To(BeZero())
}

func TestSumsAreFoundInEachForm(t *testing.T) {
	sum := strings.Repeat("ab", 32)
	for form, found := range map[string]bool{
		"%s": true, "%s\n": true, "%s  file\n": true, "%s *file\r\n": true, "%s  ./file": true, "00  other\n%s  file": true,
		"%s  other": false, "%s  file.sbom": false, "%s\n00  other": false, "%.62s": false, "%sx": false, "%.0s": false,
	} {
		got, ok := findSum(fmt.Sprintf(form, strings.ToUpper(sum)), "file")
		NewWithT(t).Expect(ok).To(Equal(found), form)
		NewWithT(t).Expect(!ok || got == sum).To(BeTrue(), form)
	}
}
