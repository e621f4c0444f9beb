// Package history is the event log of one scenario: what clients asked and
// were told, what the stores held, and which faults acted, all on one clock.
//
// A [Recorder] appends events to history.jsonl as the run goes. [Load] reads
// that file back into a [History], which is all that a verdict rests on.
//
// The clock is the harness's. A call's two events bracket its effect. A
// [Change] is stamped when the observer saw it, a little after it committed,
// so changes within one store are ordered by revision and not by time.
package history
