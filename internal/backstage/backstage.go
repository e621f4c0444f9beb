// Package backstage gives racelab's own packages methods of a public type that are no
// part of its API. They stand on a second, unexported type, which only [Of] can make:
//
//	type Site struct{ siteDoor }
//	type siteDoor = backstage.Door[siteBackstage]
//	type siteBackstage struct{ Front *Site }
//
//	backstage.Of(site).Isolate()
package backstage

// Door names the backstage of the type that embeds it. Embed it by an unexported alias.
type Door[Back any] struct{}

func (Door[Back]) leadsTo(Back) {}

// Of returns the backstage of front.
func Of[Front interface{ leadsTo(Back) }, Back ~struct{ Front Front }](front Front) Back {
	return Back{Front: front}
}
