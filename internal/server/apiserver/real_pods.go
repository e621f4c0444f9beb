package apiserver

import (
	"net/netip"
	"slices"
)

const (
	withoutAccounts = "--disable-admission-plugins=ServiceAccount"
	withAccounts    = "--enable-admission-plugins=ServiceAccount"
)

// RealPodFlags give each pod its account's token, and have kubelets called by their addresses.
func RealPodFlags() []string {
	return []string{withAccounts, "--kubelet-preferred-address-types=InternalIP"}
}

// Reconcile drops what a later flag takes back, since the server refuses a plugin that is both on and off.
func Reconcile(flags []string) []string {
	if slices.Contains(flags, withAccounts) {
		return slices.DeleteFunc(flags, func(flag string) bool { return flag == withoutAccounts })
	}
	return flags
}

// NamesInCluster returns those by which pods call the API server, given the range of the Services if that is set.
func NamesInCluster(services netip.Prefix) []string {
	if !services.IsValid() {
		return nil
	}
	return []string{services.Addr().Next().String(), "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}
}
