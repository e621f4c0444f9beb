package toxics_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

// kubeLab is a namespace on the shared API server, with a client behind the
// gate and one past it.
type kubeLab struct {
	Site
	cluster       *fixtures.Kubernetes
	config        *rest.Config
	core          *typedcorev1.CoreV1Client
	gated, direct typedcorev1.ConfigMapInterface
}

func newKubeLab(t *testing.T, runtimeName, contentType string) kubeLab {
	lab := kubeLab{Site: NewSite(t, runtimeName, Etcd, APIServer)}
	lab.cluster = Must(lab.Kubernetes(lab.Ctx, fixtures.KubernetesOptions{}))(t)
	admin := lab.cluster.Admin()
	lab.config = Must(lab.cluster.Config(lab.Ctx, "writer"))(t)
	lab.config.ContentType, admin.ContentType = contentType, contentType
	lab.core = Must(typedcorev1.NewForConfig(lab.config))(t)
	lab.gated, lab.direct = lab.core.ConfigMaps(lab.cluster.Namespace), Must(typedcorev1.NewForConfig(admin))(t).ConfigMaps(lab.cluster.Namespace)
	return lab
}

func eachEncoding(t *testing.T, test func(*testing.T, Gomega, kubeLab)) {
	t.Parallel()
	for name, contentType := range map[string]string{"json": runtime.ContentTypeJSON, "protobuf": runtime.ContentTypeProtobuf} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, NewWithT(t), newKubeLab(t, "", contentType))
		})
	}
}

func configMap(name, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"value": value}}
}

func (lab kubeLab) create(t *testing.T, name, value string) *corev1.ConfigMap {
	return Must(lab.direct.Create(lab.Ctx, configMap(name, value), metav1.CreateOptions{}))(t)
}

func (lab kubeLab) set(t *testing.T, name, value string) {
	Must(lab.direct.Update(lab.Ctx, configMap(name, value), metav1.UpdateOptions{}))(t)
}

func kubernetesStore(t *testing.T, runtimeName string) store {
	lab := newKubeLab(t, runtimeName, runtime.ContentTypeProtobuf)
	return store{
		Site: lab.Site,
		create: func(ctx context.Context, name string) error {
			_, err := lab.gated.Create(ctx, configMap(name, ""), metav1.CreateOptions{})
			return err
		},
		has: func(name string) bool {
			return len(Must(lab.direct.List(lab.Ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name}))(t).Items) == 1
		},
		failure: func(err error) toxics.Failure {
			return map[metav1.StatusReason]toxics.Failure{
				metav1.StatusReasonConflict: toxics.Conflict, metav1.StatusReasonInternalError: toxics.ServerError,
			}[apierrors.ReasonForError(err)]
		},
	}
}

func TestKubernetesAnswersAreTheSameThroughTheGate(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		large := Must(lab.gated.Create(lab.Ctx, configMap("large", strings.Repeat("é\n", 300_000)), metav1.CreateOptions{}))(t)
		g.Expect(Must(lab.direct.Get(lab.Ctx, "large", metav1.GetOptions{}))(t).String() == large.String()).To(BeTrue())
		stale := lab.create(t, "small", "1")
		lab.set(t, "small", "2")
		revision := Must(lab.direct.List(lab.Ctx, metav1.ListOptions{}))(t).ResourceVersion

		type client = typedcorev1.ConfigMapInterface
		for name, call := range map[string]func(client) (any, error){
			"get":       func(c client) (any, error) { return c.Get(lab.Ctx, "large", metav1.GetOptions{}) },
			"not found": func(c client) (any, error) { return c.Get(lab.Ctx, "none", metav1.GetOptions{}) },
			"page": func(c client) (any, error) {
				return c.List(lab.Ctx, metav1.ListOptions{Limit: 1, ResourceVersion: revision, ResourceVersionMatch: metav1.ResourceVersionMatchExact})
			},
			"exists":   func(c client) (any, error) { return c.Create(lab.Ctx, configMap("small", ""), metav1.CreateOptions{}) },
			"invalid":  func(c client) (any, error) { return c.Create(lab.Ctx, configMap("No!", ""), metav1.CreateOptions{}) },
			"conflict": func(c client) (any, error) { return c.Update(lab.Ctx, stale, metav1.UpdateOptions{}) },
			"patch": func(c client) (any, error) {
				return c.Patch(lab.Ctx, "small", types.MergePatchType, []byte("{\n\t\"data\": {\"value\": \"2\"}\n}"), metav1.PatchOptions{})
			},
			"dry run": func(c client) (any, error) {
				return nil, c.Delete(lab.Ctx, "small", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
			},
		} {
			got, gotErr := call(lab.gated)
			want, wantErr := call(lab.direct)
			g.Expect(fmt.Sprint(history.ValueOf(got), gotErr)).To(Equal(fmt.Sprint(history.ValueOf(want), wantErr)), name)
		}

		g.Expect(lab.Calls(t, "delete")).To(ConsistOf(HaveField("Result.Committed", false)))
		g.Expect(lab.Calls(t, "patch")).To(ConsistOf(HaveField("Input", MatchJSON(`{"data":{"value":"2"}}`))))
		g.Expect(lab.Calls(t, "update")).To(ConsistOf(And(
			HaveField("Key", "configmaps/"+lab.cluster.Namespace+"/small"), HaveField("Revision", revisionOf(t, stale)),
			HaveField("Result.Outcome", history.Failed), HaveField("Result.Error", HavePrefix("409")))))
	})
}

func revisionOf(t *testing.T, object metav1.Object) int64 {
	return Must(strconv.ParseInt(object.GetResourceVersion(), 10, 64))(t)
}

func TestKubernetesMatchPicksByKindNameAndSubresource(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		lab.Gate.Fail(toxics.Match{Verb: "Update", Kind: "ResourceQuota", Name: "b", Subresource: "status"}, toxics.Conflict)
		quotas := lab.core.ResourceQuotas(lab.cluster.Namespace)
		for _, name := range []string{"a", "b"} {
			quota := Must(quotas.Create(lab.Ctx, &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))(t)
			quota = Must(quotas.Update(lab.Ctx, quota, metav1.UpdateOptions{}))(t)
			_, err := quotas.UpdateStatus(lab.Ctx, quota, metav1.UpdateOptions{})
			g.Expect(apierrors.IsConflict(err)).To(Equal(name == "b"))
		}
	})
}

func TestOnlyAListThatAcceptsOldDataComesFromThePast(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		past := revisionOf(t, lab.create(t, "a", "old"))
		lab.set(t, "a", "new")
		lab.Gate.ListFromPast(toxics.Match{Kind: "ConfigMap"}, past)
		g.Expect(lab.gated.List(lab.Ctx, metav1.ListOptions{})).To(HaveField("Items", ConsistOf(HaveField("Data", ContainElement("new")))))
		g.Expect(lab.gated.List(lab.Ctx, metav1.ListOptions{ResourceVersion: "0", Limit: 500})).
			To(HaveField("Items", ConsistOf(HaveField("Data", ContainElement("old")))))
	})
}

func TestClusterWideReadsAreNarrowedToTheSitesNamespace(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		neighbour := newKubeLab(t, "", "")
		neighbour.create(t, "theirs", "")
		lab.create(t, "ours", "")
		g.Expect(lab.core.ConfigMaps("").List(lab.Ctx, metav1.ListOptions{})).To(HaveField("Items", ConsistOf(HaveField("Name", "ours"))))
		g.Expect(lab.core.Namespaces().List(lab.Ctx, metav1.ListOptions{})).To(HaveField("Items", ContainElement(HaveField("Name", "default"))))
	})
}

func TestKubernetesGateWantsTheClientsToken(t *testing.T) {
	t.Parallel()
	lab := newKubeLab(t, "", "")
	lab.config.BearerToken = "wrong"
	_, err := Must(typedcorev1.NewForConfig(lab.config))(t).Namespaces().List(lab.Ctx, metav1.ListOptions{})
	NewWithT(t).Expect(err).To(MatchError(apierrors.IsUnauthorized, "unauthorized"))
}

const plainSecret = "correct-horse"

var storedSecret = base64.StdEncoding.EncodeToString([]byte(plainSecret))

func (lab kubeLab) expectNoSecret(t *testing.T) {
	t.Helper()
	Check(t, lab.Snapshot(lab.Ctx))
	NewWithT(t).Expect(history.ValueOf(lab.History(t).Events).String()).To(And(
		ContainSubstring("sha256:"), Not(ContainSubstring(plainSecret)), Not(ContainSubstring(storedSecret)), Not(ContainSubstring(lab.config.BearerToken))))
}

func TestSecretsCrossTheGateButStayOutOfTheHistory(t *testing.T) {
	eachEncoding(t, func(t *testing.T, g Gomega, lab kubeLab) {
		Check(t, lab.cluster.Observe(lab.Ctx, corev1.SchemeGroupVersion.WithKind("Secret")))
		secrets := lab.core.Secrets(lab.cluster.Namespace)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"a": plainSecret}}
		Must(secrets.Create(lab.Ctx, secret, metav1.CreateOptions{}))(t)
		for kind, patch := range map[types.PatchType]string{
			types.StrategicMergePatchType: `{"stringData":{"b":"` + plainSecret + `"}}`,
			types.JSONPatchType:           `[{"op":"add","path":"/data/c","value":"` + storedSecret + `"}]`,
			types.ApplyPatchType:          "apiVersion: v1\nkind: Secret\ndata: {d: " + storedSecret + "}",
		} {
			Must(secrets.Patch(lab.Ctx, "db", kind, []byte(patch), metav1.PatchOptions{FieldManager: "test"}))(t)
		}
		g.Expect(secrets.List(lab.Ctx, metav1.ListOptions{})).To(HaveField("Items", ConsistOf(HaveField("Data", And(HaveLen(4), HaveEach([]byte(plainSecret)))))))
		watch := Must(secrets.Watch(lab.Ctx, metav1.ListOptions{}))(t)
		defer watch.Stop()
		<-watch.ResultChan()
		lab.expectNoSecret(t)
	})
}

func TestKubectlWorksThroughTheGate(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	binary, home := NeedCommand(t, "kubectl"), t.TempDir()
	lab := newKubeLab(t, "", "")
	kubeconfig := filepath.Join(home, "kubeconfig")
	Check(t, os.WriteFile(kubeconfig, Must(lab.cluster.LocalKubeconfig(lab.Ctx, "kubectl"))(t), 0o600))
	kubectl := func(input, args string) string {
		cmd := exec.CommandContext(lab.Ctx, binary, strings.Fields(args)...)
		cmd.Env, cmd.Stdin = []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig, "PATH=" + os.Getenv("PATH")}, strings.NewReader(input)
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	manifest := "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: " + plainSecret + "}}"
	g.Expect(kubectl("---\n"+manifest, "apply --validate=false -f -")).To(ContainSubstring("secret/db created"))
	g.Expect(kubectl("", "get secret db -o jsonpath={.data.a}")).To(ContainSubstring(storedSecret))
	g.Expect(kubectl("", "get secrets --all-namespaces")).To(MatchRegexp(`NAME.*\n` + lab.cluster.Namespace + ` +db +Opaque.*\n$`))
	lab.Gate.Fail(toxics.Match{Verb: "delete"}, toxics.Conflict)
	g.Expect(kubectl("", "delete secret db")).To(ContainSubstring("(Conflict)"))
	g.Expect(kubectl("", "delete secret db")).To(ContainSubstring(`"db" deleted`))
	lab.expectNoSecret(t)
}
