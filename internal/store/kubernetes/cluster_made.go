package kubernetes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/history"
)

// isStandard spots what every namespace gets: the root CA, and the default account
// while nobody has added to it. Its controller makes it again whenever it is deleted.
func isStandard(record history.Record) bool {
	resource, _, name := splitKey(record.Key)
	if resource != "serviceaccounts" || name != "default" {
		return resource == "configmaps" && name == "kube-root-ca.crt"
	}
	account, _ := history.Decode[corev1.ServiceAccount](record.Value)
	additions := len(account.Labels) + len(account.Annotations) + len(account.Finalizers) + len(account.OwnerReferences) +
		len(account.Secrets) + len(account.ImagePullSecrets)
	return additions == 0 && account.AutomountServiceAccountToken == nil
}

// tenantOf returns the namespace to which an object belongs. A volume belongs to that of its claim.
func tenantOf(record history.Record) string {
	if resourceOf(record.Key) != volumeResource {
		return homeOf(record.Key)
	}
	volume, _ := history.Decode[corev1.PersistentVolume](record.Value)
	if volume.Spec.ClaimRef == nil {
		return ""
	}
	return volume.Spec.ClaimRef.Namespace
}

// volumesOf returns those that were made for the claims of a namespace.
func (p *controlPlane) volumesOf(namespace string) []history.Record {
	return slices.DeleteFunc(p.contents.in(""), func(r history.Record) bool { return tenantOf(r) != namespace || p.installed[r.Key] != nil })
}

// isNews keeps what every namespace has out of the history, and so out of the user's
// conditions. A default account enters it with its first edit.
func (s *Session) isNews(record history.Record) bool {
	if isStandard(record) {
		_, wasEdited := s.editedAccounts.Load(record.Key)
		return wasEdited
	}
	if resourceOf(record.Key) == "serviceaccounts" {
		s.editedAccounts.Store(record.Key, true)
	}
	return true
}
