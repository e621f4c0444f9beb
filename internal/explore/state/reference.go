package state

import "slices"

// Reference is what the fault-free runs of a workload reached.
type Reference struct {
	Masks Masks `json:"masks"`
	// Steps[i] holds the states after step i; step 0 is the operator's start.
	// There are several if the runs disagree beyond any mask, or took the branches
	// of a step in several orders. There is none for a step that is not compared.
	Steps [][]View `json:"steps"`
	// Answers has what the steps of each round were told, or is nil.
	Answers *Reference `json:"-"`
}

// ChurnOnly returns the reference without its items.
func (r Reference) ChurnOnly() Reference {
	slim := Reference{Masks: r.Masks, Steps: make([][]View, len(r.Steps))}
	for step, views := range r.Steps {
		for _, view := range views {
			slim.Steps[step] = append(slim.Steps[step], View{Churn: view.Churn})
		}
	}
	return slim
}

// NewReference takes each of states[i] as right after step i.
func NewReference(states [][]*Run, masks Masks) Reference {
	reference := Reference{Masks: masks, Steps: make([][]View, len(states))}
	for step, runs := range states {
		var views []View
		for _, run := range runs {
			view := run.View(masks)
			// Runs that agree in all else keep the ties that each of them has.
			if at := slices.IndexFunc(views, view.showsTheSame); at >= 0 {
				views[at].Ties = view.hidden.split(views[at].Ties)
			} else {
				view.hidden = nil
				views = append(views, view)
			}
		}
		reference.Steps[step] = views
	}
	return reference
}
