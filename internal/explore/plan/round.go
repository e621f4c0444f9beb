package plan

import "slices"

// Round is a step with the waits that follow it. The state is compared at the
// end of each round: before its wait, a step is not finished.
type Round struct {
	// First is the number of the first step, from 1.
	First int
	Steps []Step
}

// Last is the number of the last step. It is 0 for a start that has no wait.
func (r Round) Last() int { return r.First + len(r.Steps) - 1 }

// Waits reports whether the round lasts until the operator has done something.
func (r Round) Waits() bool {
	return slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Wait != nil })
}

// Rounds groups steps. Round 0 is the actors' start, with any leading waits.
func Rounds(steps []Step) []Round {
	rounds := []Round{{First: 1}}
	for i, step := range steps {
		if step.acts() {
			rounds = append(rounds, Round{First: i + 1})
		}
		current := &rounds[len(rounds)-1]
		current.Steps = append(current.Steps, step)
	}
	return rounds
}

// RoundOf returns the index of the round that holds a step. Step 0 is the start.
func RoundOf(rounds []Round, step int) int {
	return slices.IndexFunc(rounds, func(r Round) bool { return step <= r.Last() })
}

// Orders counts the ways to take the steps with no two branches at once.
func Orders(steps []Step) int {
	orders := 1
	for _, step := range steps {
		for n := range step.Together {
			orders *= n + 1
		}
	}
	return orders
}

// Order returns the branches of steps[i], by index, as the given serial order of
// all the steps takes them. Order 0 is the written one.
func Order(steps []Step, i, order int) []int {
	order /= Orders(steps[:i])
	var left, taken []int
	for n := range steps[i].Branches() {
		left = append(left, n)
	}
	for len(left) > 0 {
		at := order % len(left)
		order /= len(left)
		taken, left = append(taken, left[at]), slices.Delete(left, at, at+1)
	}
	return taken
}

// LastWish returns the last round that asks for something, which a delete does not, or else 0.
func LastWish(rounds []Round) int {
	last := len(rounds) - 1
	for last > 0 && rounds[last].Steps[0].Delete != nil {
		last--
	}
	return last
}
