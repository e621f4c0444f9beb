package scaffold

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/input/manifests"
)

// source is what a project installs, or a part of that.
type source struct {
	// path is relative to the project. entries are what the config lists for it.
	path    string
	entries []string
	objects []manifests.Object
}

func hasCRDs(objects []manifests.Object) bool {
	return slices.ContainsFunc(objects, manifests.Object.IsCRD)
}

func hasPod(o manifests.Object) bool {
	_, ok := o.Pod()
	return ok
}

// clues tell how near a source comes to a whole installation, the strongest first.
func (s source) clues() []bool {
	hasPods := slices.ContainsFunc(s.objects, hasPod)
	hasRoles := slices.ContainsFunc(s.objects, func(o manifests.Object) bool { return strings.HasSuffix(o.GetKind(), "RoleBinding") })
	return []bool{hasPods, hasPods && hasRoles, hasPods && hasCRDs(s.objects)}
}

// layout is one way in which projects ship, with the places that may be of it.
type layout struct {
	paths []string
	read  func(ctx context.Context, path string) source
}

// findManifests takes the project's installation, and its CRDs from elsewhere if that has none.
func (p *project) findManifests(ctx context.Context) error {
	crdFiles := slices.DeleteFunc(p.manifestsOf("CustomResourceDefinition"), func(file string) bool { return areaOf(file) >= inDocs })
	best := p.findInstallation(ctx, len(crdFiles) > 0)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	p.use(best)
	if !hasCRDs(p.objects) {
		for _, s := range p.findCRDs(ctx, crdFiles) {
			p.use(s)
		}
	}
	switch {
	case p.objects == nil && (p.passedOver != nil || !slices.ContainsFunc(p.code.mains(), p.code.controls)):
		return fmt.Errorf("found no CRD, no chart or manifest with a Deployment, no controller in Go, and no program that uses Postgres or etcd; "+
			"run this in the project's root, for an operator after `make manifests`%s",
			strings.Join(slices.Insert(p.passedOver, 0, ""), "\n"))
	case !best.clues()[1]: // Otherwise the user has no need of them.
		p.warnings = append(p.warnings, p.passedOver...)
	}
	return nil
}

func (p *project) use(s source) {
	p.entries, p.objects = append(p.entries, s.entries...), append(p.objects, s.objects...)
	for _, o := range s.objects {
		if o.IsAbsentChart() {
			p.warn("the chart's dependency %s has not been fetched, and is left out; if the operator needs it, run `helm dependency build %s`", o.GetName(), s.path)
		}
	}
}

// findInstallation goes through the layouts until one gives all that is needed. Of equals in a layout it takes the smallest.
func (p *project) findInstallation(ctx context.Context, needsCRDs bool) (best source) {
	for i, layout := range p.layouts() {
		isOwn := false
		for _, place := range layout.paths {
			if ctx.Err() != nil {
				return best
			}
			s := layout.read(ctx, place)
			isEqual := slices.Equal(s.clues(), best.clues())
			if outweighs(s.clues(), best.clues()) || isOwn && isEqual && len(s.objects) < len(best.objects) {
				best, isOwn = s, true
			}
		}
		clues := best.clues()
		if isStandard := i == 0; clues[0] && (clues[1] || isStandard) && (clues[2] || !needsCRDs) {
			break
		}
	}
	return best
}

var (
	kustomizationName = regexp.MustCompile(`^(kustomization\.ya?ml|Kustomization)$`)
	namesInstallation = regexp.MustCompile(`(?i)install|default|bundle|release|^\.$`)
	namesVariant      = regexp.MustCompile(`(?i)namespace|\b(dev|debug|minimal|openshift|olm)\b`)
)

// layouts are in the order of preference.
func (p *project) layouts() []layout {
	var standard, installs, kustomizations, files, folders, examples []string
	for _, file := range p.named(kustomizationName) {
		switch dir := path.Dir(file); {
		case areaOf(file) != inProduct:
		case dir == "config/default" || strings.HasSuffix(dir, "/config/default") && !slices.Contains(standard, "config/default"):
			standard = append(standard, dir)
		case namesInstallation.MatchString(path.Base(dir)) && !namesVariant.MatchString(dir):
			installs = append(installs, dir)
		default:
			kustomizations = append(kustomizations, dir)
		}
	}
	for _, file := range p.manifestsOf("Deployment|StatefulSet") {
		dir := path.Dir(file)
		_, isKustomized := manifests.Kustomization(p.path(dir))
		switch area := areaOf(file); {
		case area == inProduct && namesInstallation.MatchString(path.Base(file)) && !namesVariant.MatchString(file):
			installs = append(installs, file)
		case area == inProduct && isKustomized:
			files = append(files, file)
		case area == inProduct:
			files, folders = append(files, file), append(folders, dir)
		case area == inExamples && p.runsTheProject(file):
			examples = append(examples, dir)
		}
	}
	return []layout{
		{standard, p.readPath}, {p.findCharts(), p.readChart}, {installs, p.readPath}, {kustomizations, p.readPath},
		{files, p.readPath}, {slices.Compact(folders), p.readFolder}, {slices.Compact(examples), p.readFolder},
	}
}

// runsTheProject reports whether a file has a pod whose image is named after the project's module.
func (p *project) runsTheProject(file string) bool {
	objects, _ := manifests.Load(p.path(file)) // What cannot be read runs nothing.
	return slices.ContainsFunc(objects, func(o manifests.Object) bool {
		pod, ok := o.Pod()
		return ok && imageName(pod.Containers[0].Image) == p.code.nameOf(".")
	})
}

// readPath reads a file or a kustomization, and reaches the network only if it may.
func (p *project) readPath(_ context.Context, place string) source {
	remotes := manifests.RemotesOf(p.path(place))
	if p.fetch != nil {
		remotes.Announce(p.fetch.Progress)
	} else if len(remotes) > 0 {
		return p.passOver(place, remotes.Lacking())
	}
	objects, err := manifests.Load(p.path(place))
	if err != nil && (errors.Is(err, manifests.ErrOffline) || namesInstallation.MatchString(path.Base(place))) {
		return p.passOver(place, err)
	}
	return source{place, []string{quote(place)}, objects} // Elsewhere, an error tells that it is no installation.
}

// readFolder takes those of a folder's files that install something, and leaves its samples.
func (p *project) readFolder(ctx context.Context, dir string) source {
	s := source{path: dir}
	files, _ := manifests.Files(p.path(dir))
	for _, file := range files {
		part := p.readPath(ctx, path.Join(dir, path.Base(file)))
		if slices.ContainsFunc(part.objects, isBuiltIn) {
			s.entries, s.objects = append(s.entries, part.entries...), append(s.objects, part.objects...)
		}
	}
	if len(s.entries) == len(files) {
		s.entries = []string{quote(dir)}
	}
	return s
}

func (p *project) passOver(place string, why error) source {
	p.passedOver = append(p.passedOver, fmt.Sprintf("%s was passed over: %v", place, why))
	return source{}
}

// findCRDs returns kubebuilder's, else those of the folder that has most, else those of a chart.
func (p *project) findCRDs(ctx context.Context, files []string) []source {
	if _, isKustomized := manifests.Kustomization(p.path("config/crd")); isKustomized {
		if s := p.readPath(ctx, "config/crd"); hasCRDs(s.objects) && !slices.ContainsFunc(s.objects, manifests.Object.HasWebhooks) {
			return []source{s}
		}
	}
	var best []source
	var dirs []string
	for _, file := range files {
		if dir := path.Dir(file); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
			if found := p.readCRDs(ctx, dir, files); countObjects(found) > countObjects(best) {
				best = found
			}
		}
	}
	for _, chart := range p.findCharts() {
		if best != nil || !namesCRDs.MatchString(chart) {
			continue
		}
		if s := p.readChart(ctx, chart); hasCRDs(s.objects) {
			best = []source{s}
		}
	}
	return best
}

func countObjects(sources []source) (count int) {
	for _, s := range sources {
		count += len(s.objects)
	}
	return count
}

// readCRDs returns the files in dir that hold only CRDs. Of two that define one kind, the longer says more.
func (p *project) readCRDs(ctx context.Context, dir string, files []string) (sources []source) {
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return path.Dir(file) != dir })
	slices.SortStableFunc(files, func(a, b string) int { return len(p.text(b)) - len(p.text(a)) })
	var objects []manifests.Object
	for _, file := range files {
		s := p.readPath(ctx, file)
		if len(s.objects) > 0 && !slices.ContainsFunc(s.objects, func(o manifests.Object) bool { return !o.IsCRD() || holds(objects, o) }) {
			sources, objects = append(sources, s), append(objects, s.objects...)
		}
	}
	all, _ := manifests.Files(p.path(dir))
	if _, isKustomized := manifests.Kustomization(p.path(dir)); len(sources) == len(all) && !isKustomized {
		return []source{{dir, []string{quote(dir)}, objects}}
	}
	slices.SortFunc(sources, func(a, b source) int { return strings.Compare(a.path, b.path) })
	return sources
}
