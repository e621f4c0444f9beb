package state

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/store/model"
)

// Setting is what is arbitrary about one run, and known before it starts.
type Setting struct {
	Namespace string `json:"namespace,omitempty"`
	// Symbols maps the run's own texts, such as addresses, to what they stand for.
	Symbols map[string]string `json:"symbols,omitempty"`
	// Started tells which times are readings of the run's clock.
	Started time.Time `json:"started"`
	// Literals are the times that the workload itself spells out.
	Literals []string `json:"literals,omitempty"`
	// PodAddresses tells that each pod has an address of its own, which then stands for the pod.
	PodAddresses bool `json:"podAddresses,omitempty"`
	// Members tells that pods whose names differ only by an index are compared up to renaming.
	Members bool `json:"members,omitempty"`
	// Schemas has what the CRDs among the manifests say of lists and quantities.
	Schemas Schemas `json:"schemas,omitempty"`
	// ByMeaning is [Masks.ByMeaning] for [Run.Touches], which has no masks.
	ByMeaning bool `json:"byMeaning,omitempty"`
}

// Run follows the changes of one run. The zero value is not usable.
type Run struct {
	setting Setting
	live    map[string]*entry
	// born and died hold each creation and deletion, in order.
	born, died []*entry
	// doomed holds the UIDs of deleted objects, and of orphans.
	doomed map[string]bool
	// scheduled holds the UIDs of the Jobs that CronJobs started.
	scheduled map[string]bool
	// told holds the ids that services gave out for things that no state shows.
	told []*entry
	// locks has the keys of the leader locks.
	locks   map[string]bool
	changes int
}

// NewRun starts with empty stores.
func NewRun(setting Setting) *Run {
	return &Run{setting: setting, live: map[string]*entry{}, doomed: map[string]bool{}, scheduled: map[string]bool{}, locks: map[string]bool{}}
}

// Replay returns the run after the changes among the events.
func Replay(setting Setting, events []*history.Event) *Run {
	run := NewRun(setting)
	for _, e := range events {
		if e.Change != nil {
			run.Apply(*e.Change)
		}
	}
	return run
}

// Settled is the moment at which a step had run its course.
type Settled struct {
	// Step is 0 for the actors' start.
	Step int `json:"step"`
	// Began is the position at which the step began.
	Began int `json:"began,omitempty"`
	// Events is the length that the history had. It is 0 for a step that a fault
	// ran into the next one.
	Events int `json:"events"`
}

func (s Settled) String() string {
	if s.Step == 0 {
		return "Before any step"
	}
	return fmt.Sprintf("After step %d", s.Step)
}

// HarnessKey is an etcd key that racelab writes for itself, and is no part of any state.
const HarnessKey = "/racelab/skew"

// Apply takes in the next change.
func (r *Run) Apply(change history.Change) {
	if change.Key == HarnessKey {
		return
	}
	if model.IsOnlyAnID(change) {
		r.told = append(r.told, parse(change.Store, change.Record))
		return
	}
	key := change.Store + ":" + change.Key
	old := r.live[key]
	var now *entry
	if change.Deleted {
		delete(r.live, key)
	} else {
		now = parse(change.Store, change.Record)
		r.changes++
		r.live[key], now.written = now, r.changes
		r.locks[key] = r.isLock(change)
	}
	if old != nil && now != nil && old.uid == now.uid {
		r.doomed[now.uid] = r.doomed[now.uid] || now.awaitsDependents()
		r.followServiceItem(old, now)
		return
	}
	if old != nil {
		r.died, r.doomed[old.uid] = append(r.died, old), true
	}
	if now != nil {
		r.born = append(r.born, now)
		if now.isScheduledJob() {
			r.scheduled[now.uid] = true
		}
		r.noteOrphan(now)
	}
}

// noteOrphan marks a new object whose owners are all doomed, and so its children. Each
// kind has its own watch, so those may have been seen before it.
func (r *Run) noteOrphan(e *entry) {
	owners, _ := lookup(e.tree, "metadata", "ownerReferences").([]any)
	if len(owners) == 0 || slices.ContainsFunc(owners, func(owner any) bool { return !r.doomed[text(owner, "uid")] }) {
		return
	}
	e.orphan, r.doomed[e.uid] = true, true
	for _, other := range r.born {
		owners, _ := lookup(other.tree, "metadata", "ownerReferences").([]any)
		if !other.orphan && slices.ContainsFunc(owners, func(owner any) bool { return text(owner, "uid") == e.uid }) {
			r.noteOrphan(other)
		}
	}
}

// isLock reports whether a change is to a leader lock. An object that a lock is taken off stays one.
func (r *Run) isLock(change history.Change) bool {
	was := r.locks[change.Store+":"+change.Key]
	if change.Deleted {
		return was
	}
	return model.Of(change.Store).IsLock(change.Record) || was && change.Store == history.Kubernetes && model.IsBare(change.Record)
}

// hides reports whether an entry is no part of the state.
func (r *Run) hides(e *entry, id Identity, masks Masks) bool {
	return masks.ByMeaning && r.locks[e.store+":"+e.key] || masks.hides(id) || masks.ClusterTraces && r.isScheduled(e) || e.followsItsClaim()
}

// Touches returns what a change would alter that no rule ignores, or "".
func (r *Run) Touches(change history.Change, ignore []Rule) string {
	masks, old := NewMasks(ignore), r.live[change.Store+":"+change.Key]
	masks.ByMeaning = r.setting.ByMeaning
	now := old
	if !change.Deleted {
		now = parse(change.Store, change.Record)
	}
	if now == nil || change.Key == HarnessKey || model.IsOnlyAnID(change) {
		return ""
	}
	id := r.identify(now, masks, newSymbols(r.setting))
	switch {
	case masks.hides(id) || masks.ByMeaning && r.isLock(change):
		return ""
	case old == nil || change.Deleted:
		return id.String()
	}
	before, after := r.item(old, id, masks, nil, nil), r.item(now, id, masks, nil, nil)
	if differences := Changes(before, after); len(differences) > 0 {
		return differences[0].Path + " of " + id.String()
	}
	return ""
}

// Clone returns the run as it is now, unaffected by later changes.
func (r *Run) Clone() *Run {
	return &Run{
		setting: r.setting, live: maps.Clone(r.live), born: slices.Clip(r.born), died: slices.Clip(r.died),
		doomed: maps.Clone(r.doomed), scheduled: maps.Clone(r.scheduled), told: slices.Clip(r.told), locks: maps.Clone(r.locks), changes: r.changes,
	}
}

// View is a run at one moment, in comparable form.
type View struct {
	Items []Item `json:"items,omitempty"`
	// Churn counts the creations and deletions since the run began, but for those
	// of objects whose owners were already gone.
	Churn []Churn `json:"churn,omitempty"`
	// Ties are the masked values that are equal.
	Ties []Tie `json:"ties,omitempty"`

	// hidden is nil in a reference.
	hidden hiddenValues
}

// Churn is how often items of one identity came and went.
type Churn struct {
	Identity
	Created int `json:"created"`
	Deleted int `json:"deleted,omitempty"`
	// Harmless marks what may come and go any number of times: a key with a lease, or a part of a schema.
	Harmless bool `json:"harmless,omitempty"`
}

// View applies the masks to the run's present state.
func (r *Run) View(masks Masks) View {
	view, symbols := View{hidden: hiddenValues{}}, r.symbols(masks)
	symbols.keepsFarTimes = masks.ByMeaning
	for _, e := range r.live {
		id := r.identify(e, masks, symbols)
		if !r.hides(e, id, masks) && !e.isRetired() {
			view.Items = append(view.Items, r.item(e, id, masks, symbols, view.hidden))
		}
	}
	view.Ties = view.hidden.ties()
	slices.SortFunc(view.Items, func(a, b Item) int {
		return cmp.Or(a.compare(b.Identity), slices.CompareFunc(a.Fields, b.Fields, compareFields), slices.CompareFunc(a.Lists, b.Lists, compareFields))
	})

	// An operator that hears of a child's deletion before its owner's makes the
	// child again, and the collector takes it away. Nearly all do, to no harm.
	churn, orphans := map[Identity]Churn{}, map[string]bool{}
	for i, e := range slices.Concat(r.born, r.died) {
		orphans[e.uid] = orphans[e.uid] || e.orphan
		if id := r.identify(e, masks, symbols); !r.hides(e, id, masks) && !orphans[e.uid] && !e.isProvisioned() {
			count := churn[id]
			count.Identity, count.Harmless = id, count.Harmless || e.lease != 0 || e.isDefinition()
			if i < len(r.born) {
				count.Created++
			} else {
				count.Deleted++
			}
			churn[id] = count
		}
	}
	view.Churn = slices.SortedFunc(maps.Values(churn), func(a, b Churn) int { return a.compare(b.Identity) })
	return view
}

func compareFields(a, b Field) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Value, b.Value))
}

// plainName is an entry's name before anything learnt is applied.
func (r *Run) plainName(e *entry, s *symbols) string {
	if e.store != history.Kubernetes {
		return s.replace(e.name)
	}
	name := e.name
	if e.generateName != "" {
		name = e.generateName + "*"
	}
	if e.namespace != "" && e.namespace != r.setting.Namespace {
		name = e.namespace + "/" + name
	}
	return s.replace(name)
}

func (r *Run) identify(e *entry, masks Masks, s *symbols) Identity {
	id := Identity{Store: e.store, Kind: e.kind, Name: r.plainName(e, s)}
	if masks.ByGroup {
		id.Group = e.group
	}
	return masks.rename(id)
}

// smallestMadeLease parts the ids that etcd makes up from those that a client may choose.
const smallestMadeLease = 1 << 32

// symbols maps the run's own texts, then its arbitrary names, then its UIDs. A
// UID's symbol tells a live object from a deleted one of the same name, so a
// reference to the wrong one shows.
func (r *Run) symbols(masks Masks) *symbols {
	s := newSymbols(r.setting)
	if masks.Collisions {
		r.addCollidedHashes(s)
	}
	for _, e := range r.born { // An owner is born before the names made from its own.
		if e.lease >= smallestMadeLease {
			s.add(strconv.FormatInt(e.lease, 16), "<lease>")
			s.add(strconv.FormatInt(e.lease, 10), "<lease>")
		}
		if e.store != history.Kubernetes {
			continue
		}
		id := r.identify(e, masks, s)
		if name := id.Name[strings.LastIndex(id.Name, "/")+1:]; strings.Contains(name, "*") && len(e.name) >= 5 {
			s.add(e.name, name)
		}
		if e.uid != "" {
			s.uids[e.uid] = "<uid of " + id.String() + ">"
			if now := r.live[e.store+":"+e.key]; now == nil || now.uid != e.uid {
				s.gone[e.uid] = true
			}
		}
	}
	r.addMadeIDs(s, masks)
	if r.setting.PodAddresses {
		r.addAddresses(s, masks)
	}
	if r.setting.Members {
		s.members = r.members()
	}
	return s
}

// addAddresses treats a pod's address like its UID.
func (r *Run) addAddresses(s *symbols, masks Masks) {
	for i, e := range slices.Concat(r.died, slices.Collect(maps.Values(r.live))) {
		if address := text(e.tree, "status", "podIP"); e.kind == "Pod" && e.group == "" && address != "" {
			s.uids[address], s.gone[address] = "<address of "+r.identify(e, masks, s).String()+">", i < len(r.died)
			s.hasAddresses = true
		}
	}
}

// Reader gives a change of this run as an item, or false if a rule hides it. Values
// that vary between runs stay as they are, and every time is a symbol.
type Reader func(history.Change) (Item, bool)

// Reader returns one that knows every name that the run has had.
func (r *Run) Reader(masks Masks) Reader {
	s := r.symbols(masks)
	s.gone, masks.Fields = nil, nil
	return func(change history.Change) (Item, bool) {
		e := parse(change.Store, change.Record)
		id := r.identify(e, masks, s)
		if r.hides(e, id, masks) || change.Key == HarnessKey || model.IsOnlyAnID(change) {
			return Item{}, false
		}
		return r.item(e, id, masks, s, nil), true
	}
}

// Namer gives a name or key of one run in the form that it has in every run.
type Namer func(store, name string) string

// Namer returns one that knows every name that the run has had.
func (r *Run) Namer(masks Masks) Namer {
	s := r.symbols(masks)
	s.gone, s.members = nil, nil // A call is aimed at by the name that it has.
	return func(store, name string) string {
		if model.IsService(store) {
			return s.stablePath(name)
		}
		name = s.replace(name)
		for _, mask := range masks.Names {
			namespace := "" // A mask has it, unless it is the run's. A call's name never has.
			if store == history.Kubernetes {
				namespace, _ = path.Split(mask.Name)
			}
			if mask.Store == store && mask.matches(namespace+name) {
				return strings.TrimPrefix(mask.Name, namespace)
			}
		}
		return name
	}
}

// KeysOf returns the key of every item that has had the identity.
func (r *Run) KeysOf(id Identity, masks Masks) []string {
	var keys []string
	s := r.symbols(masks)
	for _, e := range r.born {
		if r.identify(e, masks, s) == id {
			keys = append(keys, e.key)
		}
	}
	return keys
}
