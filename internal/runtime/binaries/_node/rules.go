package main

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

// rule is what a packet must fit, and then what becomes of it.
type rule = []expr.Any

// applyRules replaces the node's table in one transaction.
func applyRules(rules nodeapi.Rules) error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	conn.FlushRuleset()
	table := conn.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: "racelab"})
	chain := func(name string, kind nftables.ChainType, hook *nftables.ChainHook, priority *nftables.ChainPriority, all []rule) {
		added := conn.AddChain(&nftables.Chain{Table: table, Name: name, Type: kind, Hooknum: hook, Priority: priority})
		for _, one := range all {
			conn.AddRule(&nftables.Rule{Table: table, Chain: added, Exprs: one})
		}
	}
	// A cut must see a packet both as it was sent, and as a Service has led it on.
	chain("cuts-in", nftables.ChainTypeFilter, nftables.ChainHookPrerouting, nftables.ChainPriorityRaw, cutRules(rules.Cuts))
	chain("cuts-out", nftables.ChainTypeFilter, nftables.ChainHookPostrouting, nftables.ChainPriorityFilter, cutRules(rules.Cuts))
	chain("routed", nftables.ChainTypeNAT, nftables.ChainHookPrerouting, nftables.ChainPriorityNATDest, append(tapRules(rules), serviceRules(rules.Services)...))
	chain("own", nftables.ChainTypeNAT, nftables.ChainHookOutput, nftables.ChainPriorityNATDest, serviceRules(rules.Services))
	chain("hairpins", nftables.ChainTypeNAT, nftables.ChainHookPostrouting, nftables.ChainPriorityNATSource, hairpinRules(rules.Services))
	if err := conn.Flush(); err != nil {
		return fmt.Errorf("set the node's network rules, which needs nftables with NAT in the kernel: %w", err)
	}
	return nil
}

func cutRules(cuts []nodeapi.Cut) (all []rule) {
	drop := rule{&expr.Verdict{Kind: expr.VerdictDrop}}
	for _, cut := range cuts {
		all = append(all, slices.Concat(from(cut.A), to(cut.B), drop), slices.Concat(from(cut.B), to(cut.A), drop))
	}
	return all
}

func tapRules(rules nodeapi.Rules) (all []rule) {
	const dnsPort = 53
	for _, source := range rules.Tapped {
		tcp := slices.Concat(from(source), over(unix.IPPROTO_TCP))
		all = append(all, slices.Concat(tcp, toPort(dnsPort), rule{&expr.Verdict{Kind: expr.VerdictAccept}}), slices.Concat(tcp, leadTo(rules.Tap)))
	}
	return all
}

func serviceRules(services []nodeapi.Service) (all []rule) {
	for _, service := range services {
		fits := slices.Concat(to(service.Address.Addr()), over(service.Protocol), toPort(service.Address.Port()))
		for i, endpoint := range service.Endpoints {
			all = append(all, slices.Concat(fits, oneIn(len(service.Endpoints)-i), leadTo(endpoint)))
		}
	}
	return all
}

// hairpinRules let a pod call itself through a Service. It would drop a packet from its own address.
func hairpinRules(services []nodeapi.Service) (all []rule) {
	seen := map[netip.Addr]bool{}
	for _, service := range services {
		for _, endpoint := range service.Endpoints {
			if address := endpoint.Addr(); !seen[address] {
				seen[address] = true
				all = append(all, slices.Concat(from(address), to(address), rule{&expr.Masq{}}))
			}
		}
	}
	return all
}

func equals(load expr.Any, value []byte) rule {
	return rule{load, &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value}}
}

func inHeader(header expr.PayloadBase, offset uint32, value []byte) rule {
	return equals(&expr.Payload{DestRegister: 1, Base: header, Offset: offset, Len: uint32(len(value))}, value)
}

func from(address netip.Addr) rule {
	return inHeader(expr.PayloadBaseNetworkHeader, 12, address.AsSlice())
}
func to(address netip.Addr) rule {
	return inHeader(expr.PayloadBaseNetworkHeader, 16, address.AsSlice())
}

func toPort(port uint16) rule {
	return inHeader(expr.PayloadBaseTransportHeader, 2, binaryutil.BigEndian.PutUint16(port))
}

func over(protocol uint8) rule {
	return equals(&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1}, []byte{protocol})
}

func oneIn(count int) rule {
	if count == 1 {
		return nil
	}
	return equals(&expr.Numgen{Register: 1, Modulus: uint32(count), Type: unix.NFT_NG_RANDOM}, make([]byte, 4))
}

func leadTo(endpoint netip.AddrPort) rule {
	return rule{
		&expr.Immediate{Register: 1, Data: endpoint.Addr().AsSlice()},
		&expr.Immediate{Register: 2, Data: binaryutil.BigEndian.PutUint16(endpoint.Port())},
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: 1, RegProtoMin: 2},
	}
}
