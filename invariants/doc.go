// Package invariants judges a history. Every check is a pure function of what
// clients were told and what the stores held. None reads the subject's name, a
// note, or a program's opinion of itself.
//
// For example, [UniqueAllocation] replays the observed changes in order. If
// /services/a and /services/b both hold 192.0.2.7 at some revision, it returns
// a [Violation] whose evidence is those two writes, the write that freed the
// address, and the read that the write followed from.
//
// A held verdict speaks only of the interleaving that ran, and of the stores
// and kinds that were observed.
package invariants
