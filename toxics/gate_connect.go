package toxics

import (
	"context"

	"github.com/racelab/racelab/history"
)

// Connect records, as a call, the opening of a connection whose protocol the gate does not know.
// If it returns an error, open has failed or a trap has refused the call, and no byte may pass.
func (g *Gate) Connect(ctx context.Context, route Route, call history.Call, open func() error) error {
	call.Client, call.Server = route.Client, route.Server
	p, err := g.admit(ctx, call)
	if err != nil {
		return err
	}
	if err := open(); err != nil {
		p.complete(ctx, p.unanswered(err))
		return err
	}
	if !p.complete(ctx, history.Return{Outcome: history.OK}) {
		return errLost
	}
	return nil
}
