// Package racelab forces control-plane races on real servers, and checks
// invariants on what happened.
//
// A test holds one [Lab]. It starts stores and operators in it, arms the gate
// and the network to force an interleaving, and asks for the verdict:
//
//	lab, err := racelab.Start(ctx, racelab.Options{})
//	defer lab.Close(ctx)
//	etcd, err := lab.Etcd(ctx, fixtures.EtcdOptions{Members: 3})
//	...
//	write := lab.Gate.Hold(toxics.Match{Client: "creator", Key: "/services/a"})
//	...
//	Expect(lab.Check(ctx)).To(racelab.Violate("unique-allocation"))
package racelab
