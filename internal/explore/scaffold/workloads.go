package scaffold

import (
	"cmp"
	"path"
	"regexp"
	"slices"

	"github.com/racelab/racelab/internal/input/manifests"
)

// workload is a sample of what the operator acts on, and the others that go with it.
type workload struct {
	// before are what it needs, such as a Secret. After are what needs it, such as a Job.
	before []*sample
	main   *sample
	after  []*sample
	// isPlain leaves out the edits that init makes up, since the server has refused one.
	isPlain bool
}

func (w *workload) samples() []*sample { return slices.Concat(w.before, []*sample{w.main}, w.after) }

func (w *workload) kind() string { return w.main.subjects[0].GetKind() }

// The bounds on a config's workloads, each of which costs runs that no budget cuts, and on the candidates for them.
const (
	mostOfAKind   = 3
	mostWorkloads = 4
	// mostAlone holds if each run needs a control plane to itself, which takes ten times as long.
	mostAlone     = 2
	mostInReserve = 8
)

// namesTheBasics matches the path of a sample that shows no special feature. The last form is kubebuilder's.
var namesTheBasics = regexp.MustCompile(`(?i)(\b|_)(hello|basic|simple|minimal|sample|quick-?start|getting-started)(\b|_)|_v\d\w*_[a-z]+\.yaml$`)

// findWorkloads returns the candidates, the most promising first. The kinds take turns.
func (p *project) findWorkloads() (candidates []*workload) {
	samples := p.findSamples()
	mains := slices.DeleteFunc(slices.Clone(samples), func(s *sample) bool { return len(s.subjects) == 0 })
	length, common := map[*sample]int{}, map[string]int{}
	for _, s := range mains {
		length[s] = len(s.copy())
		common[s.subjects[0].GetKind()]++
	}
	isSpecial := map[*sample]int{}
	for _, s := range mains {
		if !namesTheBasics.MatchString(s.file) {
			isSpecial[s] = 1
		}
	}
	slices.SortStableFunc(mains, func(a, b *sample) int {
		return cmp.Or(cmp.Compare(areaOf(a.file), areaOf(b.file)), isSpecial[a]-isSpecial[b], length[a]-length[b])
	})
	turns, counts, seen := map[*workload]int{}, map[string]int{}, map[string]bool{}
	for _, s := range mains {
		kind, text := s.subjects[0].GetKind(), s.copy()
		if counts[kind] < mostInReserve && !seen[text] {
			w := p.newWorkload(s, samples)
			turns[w], seen[text], candidates = counts[kind], true, append(candidates, w)
			counts[kind]++
		}
	}
	// The kind that a project shows most often is what it is about.
	slices.SortStableFunc(candidates, func(a, b *workload) int { return cmp.Or(turns[a]-turns[b], common[b.kind()]-common[a.kind()]) })
	for _, s := range p.makeSamples() {
		candidates = append(candidates, p.newWorkload(s, nil))
	}
	return candidates
}

// choose returns the candidates that a config would have beside those that are taken. A further one
// of a kind must come from as good a place as the first, and a made-up one is the last resort.
func choose(taken, candidates []*workload, most int) (chosen []*workload) {
	for _, w := range candidates {
		all := slices.Concat(taken, chosen)
		ofKind := slices.DeleteFunc(slices.Clone(all), func(other *workload) bool { return other.kind() != w.kind() })
		switch {
		case len(all) >= most || len(ofKind) >= mostOfAKind:
		case w.main.file == "" && len(all) > 0 && all[0].main.file != "":
		case len(ofKind) > 0 && areaOf(w.main.file) > areaOf(ofKind[0].main.file):
		case len(all) > 0 && areaOf(w.main.file) == inNotes && areaOf(all[0].main.file) != inNotes:
		default:
			chosen = append(chosen, w)
		}
	}
	return chosen
}

func (p *project) newWorkload(main *sample, samples []*sample) *workload {
	w := &workload{main: main}
	taken := slices.Clone(main.objects)
	isFree := func(s *sample) bool {
		return !slices.ContainsFunc(s.objects, func(o manifests.Object) bool { return holds(taken, o) || holds(p.objects, o) })
	}
	samples = slices.Clone(samples)
	slices.SortStableFunc(samples, func(a, b *sample) int { return distance(main, a) - distance(main, b) })
	var addNeeds func(user *sample)
	addNeeds = func(user *sample) {
		mentions := user.mentions()
		for _, s := range samples {
			if s.isAmong(mentions, distance(user, s) <= sameFolder && len(s.subjects) == 0) && isFree(s) {
				taken = append(taken, s.objects...)
				addNeeds(s)
				w.before = append(w.before, s)
			}
		}
		for _, o := range user.objects {
			for _, in := range inputsOf(o) {
				// One that is named after a subject is rather what the operator makes.
				isOutput := slices.ContainsFunc(main.subjects, func(subject manifests.Object) bool { return subject.GetName() == in.name })
				if s := madeUp(in.kind, in.name, o.GetNamespace(), in.keys); isFree(s) && (user == main || !isOutput) {
					taken, w.before = append(taken, s.objects...), append(w.before, s)
				}
			}
		}
	}
	addNeeds(main)
	for _, s := range samples {
		if len(s.subjects) == 0 && distance(main, s) <= sameFolder && main.isAmong(s.mentions(), true) && isFree(s) {
			taken, w.after = append(taken, s.objects...), append(w.after, s)
			addNeeds(s)
		}
	}
	w.adapt()
	return w
}

// The distances between two samples.
const (
	sameFile = iota
	sameFolder
	elsewhere
)

func distance(a, b *sample) int {
	switch {
	case a.file == b.file:
		return sameFile
	case path.Dir(a.file) == path.Dir(b.file) && a.isWhole && b.isWhole:
		return sameFolder
	}
	return elsewhere + int(areaOf(b.file))
}

func (s *sample) mentions() (all []mention) {
	for _, o := range s.objects {
		all = append(all, mentionsIn(o)...)
	}
	return all
}

// isAmong reports whether an object of s is mentioned. Unless the name is enough, its kind must be too.
func (s *sample) isAmong(mentions []mention, nameIsEnough bool) bool {
	return slices.ContainsFunc(s.objects, func(o manifests.Object) bool {
		name := o.GetName()
		return slices.ContainsFunc(mentions, func(m mention) bool { return m.name == name && (nameIsEnough || m.fits(o)) })
	})
}
