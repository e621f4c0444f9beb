package invariants

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/racelab/racelab/history"
)

// Pool says where in etcd an allocator keeps its data.
type Pool struct {
	// Services is the prefix of the Services' keys, and Bitmap the bitmap's key.
	Services string `json:"services"`
	Bitmap   string `json:"bitmap"`
}

// addressesOf reads a reference operator's Service, or the node ports of a
// Kubernetes one.
func addressesOf(record history.Record) ([]string, error) {
	service, err := decodeRecord[struct {
		Address string
		Spec    struct{ Ports []struct{ NodePort int } }
	}](record)
	if service.Address != "" {
		return []string{service.Address}, nil
	}
	var addresses []string
	for _, port := range service.Spec.Ports {
		if port.NodePort != 0 {
			addresses = append(addresses, strconv.Itoa(port.NodePort))
		}
	}
	return addresses, err
}

// takenIn reads a reference operator's bitmap, or a Kubernetes RangeAllocation of ports.
func takenIn(record history.Record) (map[string]bool, error) {
	bitmap, err := decodeRecord[struct {
		Prefix, Bits string
		First        int
		Range        string
		Data         []byte
	}](record)
	if err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for offset, bit := range bitmap.Bits {
		if bit == '1' {
			taken[bitmap.Prefix+strconv.Itoa(bitmap.First+offset)] = true
		}
	}
	if bitmap.Range == "" {
		return taken, nil
	}
	low, _, _ := strings.Cut(bitmap.Range, "-")
	first, err := strconv.Atoi(low)
	if err != nil {
		return nil, fmt.Errorf("%s holds no range of ports: %w", record.Key, err)
	}
	bits := new(big.Int).SetBytes(bitmap.Data)
	for offset := range bits.BitLen() {
		if bits.Bit(offset) == 1 {
			taken[strconv.Itoa(first+offset)] = true
		}
	}
	return taken, nil
}

// allocations is a pool as of one revision.
type allocations struct {
	taken map[string]bool
	// owners has, for each address, the write of each live Service that holds it.
	owners map[string][]*history.Event
	held   map[string][]string // by Service key
	// set and freed are the changes that last set and cleared each address's bit.
	set, freed map[string]*history.Event
}

// replay calls visit after each revision that changes the pool, with the
// addresses that it touched, until visit returns a violation.
func (p Pool) replay(h *history.History, visit func(*allocations, []string) *Violation) (*allocations, *Violation, error) {
	a := &allocations{
		owners: map[string][]*history.Event{}, held: map[string][]string{},
		set: map[string]*history.Event{}, freed: map[string]*history.Event{},
	}
	var touched []string
	var revision int64
	for e := range h.Changes(history.Etcd, "") {
		if e.Change.Revision != revision {
			if v := visit(a, touched); v != nil {
				return a, v, nil
			}
			touched, revision = touched[:0], e.Change.Revision
		}
		var addresses []string
		var err error
		if e.Change.Key == p.Bitmap {
			addresses, err = a.applyBitmap(e)
		} else if strings.HasPrefix(e.Change.Key, p.Services) {
			addresses, err = a.applyService(e)
		}
		if err != nil {
			return nil, nil, err
		}
		touched = append(touched, addresses...)
	}
	if h.End() == nil {
		return a, nil, nil // The last revision may be cut in two.
	}
	if len(a.set) == 0 && len(a.owners) == 0 {
		return nil, nil, fmt.Errorf("nothing was ever allocated in %s", p.Bitmap)
	}
	return a, visit(a, touched), nil
}

func (a *allocations) applyBitmap(e *history.Event) (freed []string, err error) {
	taken, err := takenIn(e.Change.Record)
	for address := range taken {
		if !a.taken[address] {
			a.set[address] = e
		}
	}
	for address := range a.taken {
		if !taken[address] {
			a.freed[address], freed = e, append(freed, address)
		}
	}
	slices.Sort(freed)
	a.taken = taken
	return freed, err
}

func (a *allocations) applyService(e *history.Event) ([]string, error) {
	key := e.Change.Key
	addresses, err := addressesOf(e.Change.Record)
	for _, address := range a.held[key] {
		a.owners[address] = slices.DeleteFunc(a.owners[address], func(owner *history.Event) bool { return owner.Change.Key == key })
	}
	// One Service may use a node port for both TCP and UDP.
	slices.Sort(addresses)
	a.held[key] = slices.Compact(addresses)
	for _, address := range a.held[key] {
		a.owners[address] = append(a.owners[address], e)
	}
	return a.held[key], err
}
