package nemesis_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/suite/nemesis"
	"github.com/racelab/racelab/toxics"
	"github.com/racelab/racelab/workloads"
)

func TestMain(m *testing.M) { Main(m) }

func TestOneSeedGivesOneSequenceOfFaults(t *testing.T) {
	const rounds = 4
	g := NewWithT(t)
	var sites []Site
	var running errgroup.Group
	for _, seed := range []int64{7, 7, 8} {
		site := NewSite(t, "process", fixtures.Stock("etcd", ""))
		member := Must(site.Etcd(site.Ctx, fixtures.EtcdOptions{}))(t).Members()[0]
		puts := workloads.UniquePuts(Must(member.Client(site.Ctx, "writers"))(t), "/keys/")
		writers := workloads.Start(site.Ctx, workloads.Options{Writers: 2, Pause: 20 * time.Millisecond, Timeout: time.Second}, puts)
		n := nemesis.New(site.Site, seed)
		n.Processes(member)
		n.Links(toxics.Path{From: "writers", To: member.Name()})
		sites = append(sites, site)
		running.Go(func() (err error) {
			defer writers.Stop()
			for i := 0; i < rounds && err == nil; i++ {
				err = n.Round(site.Ctx, nil)
			}
			return err
		})
	}
	g.Expect(running.Wait()).To(Succeed())

	faultsOf := func(site Site) (texts []string) {
		site.Recorder.View(func(h *history.History) {
			for _, fault := range h.Faults() {
				g.Expect(fault.Fired).NotTo(BeNil(), fault.Planned.Fault.Text)
				texts = append(texts, fault.Planned.Fault.Text)
			}
		})
		return texts
	}
	g.Expect(faultsOf(sites[0])).To(And(HaveLen(2*rounds), Equal(faultsOf(sites[1])), Not(Equal(faultsOf(sites[2])))))
}
