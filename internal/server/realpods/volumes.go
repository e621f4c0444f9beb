package realpods

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/racelab/racelab/internal/explore/pod"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

// errNotYet is for what a container lacks, and may yet get.
var errNotYet = errors.New("it must wait")

// view returns the pod as one of its containers sees it, with the objects that it reads.
func (s *sandbox) view(c *corev1.Container) pod.Pod {
	own, owner := s.latest(), &unstructured.Unstructured{}
	owner.SetKind("Pod")
	owner.SetName(own.Name)
	template := &pod.Template{
		Owner: manifests.Object{Unstructured: owner}, Namespace: own.Namespace, Labels: own.Labels, Annotations: own.Annotations, Spec: own.Spec, Container: *c,
	}
	view := pod.Pod{
		Template: template, Name: own.Name, UID: string(own.UID), Home: own.Namespace,
		Node: own.Spec.NodeName, Address: own.Status.PodIP, NodeAddress: own.Status.HostIP, Data: map[pod.Source]map[string]string{},
	}
	for _, source := range template.Sources() {
		if data, exists := s.pods.dataOf(own.Namespace, source); exists {
			view.Data[source] = data
		}
	}
	return view
}

func (p *Pods) dataOf(namespace string, source pod.Source) (data map[string]string, exists bool) {
	var secret corev1.Secret
	var configMap corev1.ConfigMap
	if name := cache.NewObjectName(namespace, source.Name); source.Kind == pod.Secret {
		exists = json.Unmarshal(p.options.Seen.Value(secrets, name), &secret) == nil
	} else {
		exists = json.Unmarshal(p.options.Seen.Value(configMaps, name), &configMap) == nil
	}
	data = map[string]string{}
	maps.Copy(data, configMap.Data)
	for _, binary := range []map[string][]byte{secret.Data, configMap.BinaryData} {
		for key, value := range binary {
			data[key] = string(value)
		}
	}
	return data, exists
}

// mountsOf readies the volumes of a container. The caller holds s.working.
func (s *sandbox) mountsOf(view pod.Pod, env map[string]string) (mounts []nodeapi.Mount, err error) {
	for _, m := range view.Container.VolumeMounts {
		volume := view.Spec.Volumes[slices.IndexFunc(view.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == m.Name })]
		mount := nodeapi.Mount{From: s.dir("volumes", m.Name), To: path.Join("/", m.MountPath), SubPath: m.SubPath + pod.Expand(m.SubPathExpr, env), ReadOnly: m.ReadOnly}
		switch claim := claimOf(view.Name, volume); {
		case pod.IsProjected(volume):
			mount.ReadOnly, err = true, s.fill(view, volume, mount.From)
		case claim != nil:
			mount.ReadOnly = mount.ReadOnly || claim.ReadOnly
			mount.From, err = s.pods.folderOf(cache.NewObjectName(view.Home, claim.ClaimName))
		}
		if err == nil {
			err = os.MkdirAll(s.outside(mount.From), 0o755)
		}
		if err != nil {
			return nil, fmt.Errorf("the volume %s: %w", m.Name, err)
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

func claimOf(pod string, v corev1.Volume) *corev1.PersistentVolumeClaimVolumeSource {
	if v.Ephemeral != nil {
		return &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod + "-" + v.Name}
	}
	return v.PersistentVolumeClaim
}

func volumeDir(name string) string { return path.Join(nodeapi.Scratch, "volumes", name) }

// folderOf returns that of a claim's volume, which any node can mount.
func (p *Pods) folderOf(name cache.ObjectName) (string, error) {
	var claim corev1.PersistentVolumeClaim
	if json.Unmarshal(p.options.Seen.Value(claims, name), &claim) != nil || claim.Spec.VolumeName == "" {
		return "", errNotYet
	}
	return volumeDir(claim.Spec.VolumeName), nil
}

// freeVolume drops the files of a provisioned volume that is gone. Any other may be declared again.
func (p *Pods) freeVolume(name cache.ObjectName) {
	if strings.HasPrefix(name.Name, "pvc-") && p.options.Seen.Value(volumes, name) == nil {
		_ = os.RemoveAll(p.node.Outside(volumeDir(name.Name))) // What is left goes with the node.
	}
}

func (s *sandbox) fill(view pod.Pod, volume corev1.Volume, dir string) error {
	if s.folders[volume.Name] == nil {
		tokens, err := s.tokensOf(view, volume)
		if err != nil {
			return errors.Join(errNotYet, err)
		}
		s.folders[volume.Name] = &filled{pod.Folder{Path: s.outside(dir), Private: true}, volume, &view.Container, tokens}
	}
	return s.folders[volume.Name].fill(view)
}

func (f *filled) fill(view pod.Pod) error {
	files := view.Files(f.volume)
	for name, token := range f.tokens {
		files[name] = pod.File{Text: token, Mode: files[name].Mode}
	}
	_, err := f.Fill(files)
	return err
}

func (s *sandbox) tokensOf(view pod.Pod, volume corev1.Volume) (map[string]string, error) {
	tokens := map[string]string{}
	for _, source := range cmp.Or(volume.Projected, &corev1.ProjectedVolumeSource{}).Sources {
		wanted := source.ServiceAccountToken
		if wanted == nil {
			continue
		}
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
			Audiences: strings.Fields(wanted.Audience), ExpirationSeconds: wanted.ExpirationSeconds,
			BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: s.name.Name, UID: s.uid},
		}}
		issued, err := s.pods.core.ServiceAccounts(view.Home).CreateToken(s.life, view.Account(), request, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		s.pods.options.Conceal(issued.Status.Token)
		tokens[path.Clean(wanted.Path)] = issued.Status.Token
	}
	return tokens, nil
}

// refresh brings the filled volumes in line with their objects. As under a kubelet, the files of one that is gone stay.
func (s *sandbox) refresh() {
	s.working.Lock()
	defer s.working.Unlock()
	for _, folder := range s.folders {
		view := s.view(folder.container)
		isGone := func(source pod.Source) bool { return view.Data[source] == nil }
		if s.life.Err() != nil || slices.ContainsFunc(view.Required(), isGone) {
			continue
		}
		if err := folder.fill(view); err != nil {
			s.pods.fail(fmt.Errorf("update the volume %s of the pod %s: %w", folder.volume.Name, s.name.Name, err))
		}
	}
}
