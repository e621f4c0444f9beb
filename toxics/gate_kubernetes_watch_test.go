package toxics_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

// inform runs client-go's own informer, and yields what it is told as "name=value".
func (lab kubeLab) inform(t *testing.T, source *cache.ListWatch, kind runtime.Object) <-chan string {
	told := make(chan string, 1000)
	tell := func(object any) {
		text := object.(metav1.Object).GetName()
		if full, ok := object.(*corev1.ConfigMap); ok {
			text += "=" + full.Data["value"]
		}
		told <- text
	}
	watching := lab.Gate.Notice(toxics.Match{Verb: "watch"})
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: kind,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: tell, UpdateFunc: func(_, object any) { tell(object) }},
	})
	ctx, stop := context.WithCancel(lab.Ctx)
	stopped := make(chan struct{})
	go func() {
		informer.RunWithContext(ctx)
		close(told)
		close(stopped)
	}()
	t.Cleanup(func() {
		stop()
		<-stopped
	})
	Must(watching.Done(lab.Ctx))(t)
	return told
}

func (lab kubeLab) informOfConfigMaps(t *testing.T) <-chan string {
	return lab.inform(t, &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return lab.core.ConfigMaps("").List(ctx, options)
		},
		WatchFuncWithContext: lab.core.ConfigMaps("").Watch,
	}, &corev1.ConfigMap{})
}

func TestInformerSeesHeldEventsOneByOneOrCoalesced(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		told := lab.informOfConfigMaps(t)
		hold := lab.Gate.HoldEvents(toxics.Match{Client: "writer", Kind: "ConfigMap"})
		lab.create(t, "a", "1")
		lab.set(t, "a", "2")
		lab.set(t, "a", "3")
		Must(hold.Await(lab.Ctx, 3))(t)
		g.Expect(lab.gated.Get(lab.Ctx, "a", metav1.GetOptions{})).To(HaveField("Data", ContainElement("3")))
		g.Expect(told).NotTo(Receive())

		Check(t, hold.ReleaseOne(lab.Ctx))
		g.Expect(<-told).To(Equal("a=1"))
		g.Expect(shown(t, lab.Site)).To(HaveLen(1))
		hold.Release()
		g.Expect([]string{<-told, <-told}).To(Equal([]string{"a=2", "a=3"}))

		hold = lab.Gate.HoldEvents(toxics.Match{Kind: "configmaps"})
		lab.set(t, "a", "4")
		lab.set(t, "a", "5")
		Must(hold.Await(lab.Ctx, 2))(t)
		hold.Coalesce()
		g.Expect(<-told).To(Equal("a=5"))
		g.Expect(lab.History(t).Faults()).To(HaveEach(HaveField("Fired", Not(BeNil()))))
	})
}

func TestInformerLosesNothingInALongWatchThatIsCut(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		told := lab.informOfConfigMaps(t)
		large := strings.Repeat("x", 900_000)
		lab.create(t, "large", large)
		g.Expect(<-told == "large="+large).To(BeTrue())
		lab.create(t, "a", "0")
		g.Expect(<-told).To(Equal("a=0"))

		hold := lab.Gate.HoldEvents(toxics.Match{})
		for i := range 100 {
			lab.set(t, "a", fmt.Sprint(i+1))
		}
		Must(hold.Await(lab.Ctx, 100))(t)
		resumed := lab.Gate.Notice(toxics.Match{Verb: "watch"})
		lab.Gate.CutWatches(toxics.Match{})
		Must(resumed.Done(lab.Ctx))(t)
		hold.Release()
		for i := range 100 {
			g.Expect(<-told).To(Equal(fmt.Sprint("a=", i+1)))
		}
		g.Expect(lab.Calls(t, "list")).To(HaveLen(1))
	})
}

func TestMetadataInformerIsServedAndRecorded(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	lab := newKubeLab(t, "", "")
	client := Must(metadata.NewForConfig(lab.config))(t).Resource(corev1.SchemeGroupVersion.WithResource("configmaps"))
	told := lab.inform(t, &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		WatchFuncWithContext: client.Watch,
	}, &metav1.PartialObjectMetadata{})
	lab.create(t, "a", "")
	g.Expect(<-told).To(Equal("a"))
	g.Expect(shown(t, lab.Site)).To(Equal([]string{"configmaps/" + lab.cluster.Namespace + "/a"}))

	hold := lab.Gate.HoldEvents(toxics.Match{})
	lab.create(t, "b", "")
	Must(hold.Await(lab.Ctx, 1))(t)
	hold.Coalesce()
	g.Expect([]string{<-told, <-told}).To(ConsistOf("a", "b"))
	g.Expect(lab.Calls(t, "list")[1].Result.Records).To(HaveLen(2))
}

// From v0.35, client-go's informers start this way, and wait for the bookmark.
func TestStreamingListKeepsItsClosingBookmark(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		lab.create(t, "a", strings.Repeat("x", 200_000))
		lab.create(t, "b", "")
		hold := lab.Gate.HoldEvents(toxics.Match{})
		stream := Must(lab.gated.Watch(lab.Ctx, metav1.ListOptions{
			SendInitialEvents: new(true), AllowWatchBookmarks: true, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
		}))(t)
		defer stream.Stop()
		Must(hold.Await(lab.Ctx, 2))(t)
		g.Expect(stream.ResultChan()).NotTo(Receive())
		hold.Release()
		for range 2 {
			g.Expect(<-stream.ResultChan()).To(HaveField("Type", watch.Added))
		}
		g.Expect(<-stream.ResultChan()).To(And(
			HaveField("Type", watch.Bookmark), HaveField("Object.Annotations", HaveKey(metav1.InitialEventsAnnotationKey))))
	})
}
