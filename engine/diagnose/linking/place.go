package linking

import (
	"fmt"
	"slices"
	"time"

	"lagwatch/internal/text/human"
)

const (
	// A host or a broker degrades over some time, and the groups with the least headroom feel it first.
	placeWithin    = 30 * time.Second
	fewestOnBroker = 3
)

func keepsUpOffHost(t *Trouble) bool { return t.KeepsUpOffHost }

func keepsUpOffBroker(t *Trouble) bool { return t.KeepsUpOffBroker }

// isMost leaves room for the tenants that have so little to do that a slow place still serves them.
func isMost(troubles []*Trouble, at Tally) bool { return 2*len(troubles) > at.Working }

// starvedHosts finds the hosts on which most groups slowed, while their members elsewhere did not.
// Behind one NAT address no group has a member elsewhere, so that address is never named.
func (s *Survey) starvedHosts() (found []*candidate) {
	groups := 0
	for _, c := range s.censuses {
		groups += c.Groups
	}
	for host, troubles := range s.byHost {
		if len(troubles) < 2 {
			continue
		}
		tenants, complete := tally(s, hostsOf, host)
		for _, run := range coinciding(timed(troubles), placeWithin) {
			// A group that lives wholly on the host says less than one that does well elsewhere.
			contrasts := count(run, keepsUpOffHost)
			if contrasts == 0 || contrasts+len(run) < 4 {
				continue
			}
			// A trouble on one of a group's hosts is on this one about half of the time, at the most.
			anywhere := max(s.oneHostOnsets.expectedBeside(run, shortStretch, s.now), s.oneHostOnsets.expectedBeside(run, longStretch, s.now))
			expected := anywhere * float64(tenants.Working-1) / float64(2*max(1, groups))
			if complete && (!isMost(run, tenants) || !isBeyondChance(len(run)-1, expected)) {
				continue
			}
			c := &candidate{Link: new(Link), troubles: run, undecided: !complete}
			c.Origin = "host " + host
			c.Evidence = fmt.Sprintf("%s on %s slowed there within about %s of each other, while their members elsewhere kept up.",
				shareOf(run, tenants), host, human.Seconds(spread(run).Seconds()))
			c.Advice = fmt.Sprintf("Check the host %s first: its CPU, memory, disks and network. Move its members if it cannot be mended.", host)
			found = append(found, c)
		}
	}
	return found
}

// slowBrokers finds the brokers on whose partitions most groups slowed, while they kept up on other brokers'.
func (s *Survey) slowBrokers() (found []*candidate) {
	for broker, troubles := range s.byBroker {
		readers, complete := tally(s, brokersOf, broker)
		for _, run := range coinciding(timed(troubles), placeWithin) {
			// Every partition has some leader, so one partition says nothing of its broker.
			severalPartitions := slices.ContainsFunc(run, func(t *Trouble) bool { return t.Partitions > 1 || t.Topic != run[0].Topic })
			if len(run) < fewestOnBroker || count(run, keepsUpOffBroker) < 2 || !severalPartitions {
				continue
			}
			if complete && !isMost(run, readers) {
				continue
			}
			c := &candidate{Link: new(Link), troubles: run, undecided: !complete}
			c.Origin = BrokerOrigin(broker)
			c.Evidence = fmt.Sprintf("%s that read from broker %d slowed on its partitions within about %s of each other, and on no others.",
				shareOf(run, readers), broker, human.Seconds(spread(run).Seconds()))
			c.Advice = fmt.Sprintf("Check broker %d first: its disks, network and request queue.", broker)
			found = append(found, c)
		}
	}
	return found
}

// BrokerOrigin gives the origin that names a broker.
func BrokerOrigin(broker int32) string { return fmt.Sprint("broker ", broker) }

func shareOf(run []*Trouble, at Tally) string {
	return fmt.Sprintf("%d of the %d groups", len(run), max(len(run), at.Working))
}
