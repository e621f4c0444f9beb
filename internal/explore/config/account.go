package config

import (
	"slices"

	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/input/manifests"
)

// installAccounts finds the actors' service accounts, and fits the manifests to them.
func (c *Config) installAccounts() error {
	c.Accounts = map[string]access.Account{}
	shipped := c.Manifests
	var first []Actor // the first actor of each account
	for _, actor := range c.Actors() {
		name := actor.ServiceAccount
		if name.Word == "" {
			if name.Place.File != "" {
				return name.Place.Errorf("serviceAccount needs a name; without the key, a program is an administrator")
			}
			continue
		}
		found, err := access.Find(shipped, name.Word)
		if err != nil {
			return name.Place.Errorf("%w", err)
		}
		shares := func(other Actor) bool {
			theirs, _ := access.Find(shipped, other.ServiceAccount.Word)
			return theirs.User() == found.User()
		}
		if at := slices.IndexFunc(first, shares); at >= 0 {
			c.Accounts[actor.Name] = c.Accounts[first[at].Name]
			continue
		}
		knowsNamespace := slices.ContainsFunc(c.Actors(), func(other Actor) bool { return shares(other) && other.knowsNamespace() })
		first = append(first, actor)
		c.Accounts[actor.Name], c.Manifests = found.Install(c.Manifests, knowsNamespace)
		// The lab runs the program itself, whatever its Deployment is called.
		c.Manifests = slices.DeleteFunc(c.Manifests, func(o manifests.Object) bool {
			pod, hasPod := o.Pod()
			isServer := hasPod && pod.ServiceAccountName == found.Name
			if isServer {
				c.LeftOut = append(c.LeftOut, o)
			}
			return isServer
		})
	}
	return nil
}

// knowsNamespace reports whether the actor is told the run's namespace.
func (o Actor) knowsNamespace() bool {
	if o.Pod != nil {
		return o.Pod.Namespace == manifests.RunNamespace || o.Uses(Namespace)
	}
	return o.InContainer() || o.Uses(Namespace)
}

// Users has the API server's name for each actor that runs as a service account.
func (c *Config) Users() map[string]string {
	users := map[string]string{}
	for actor, account := range c.Accounts {
		users[actor] = account.User()
	}
	return users
}
