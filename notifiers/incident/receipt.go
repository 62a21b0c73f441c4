package incident

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers/silence"
)

// A Receipt says whether one firing alert has reached one receiver.
type Receipt struct {
	Receiver string    `json:"receiver"`
	State    string    `json:"state"`
	At       time.Time `json:"at,omitzero"` // when it was delivered or given up on
	Why      string    `json:"why"`         // empty if it was delivered
}

// The states of a receipt.
const (
	Received = "delivered"
	Waiting  = "waiting" // nothing has gone wrong
	Failing  = "failing" // it will be tried again
	Lost     = "lost"    // it was given up on
	Muted    = "muted"
)

// Receipts gives one for each receiver that a firing alert is routed to, or was when it was sent.
func (b *Book) Receipts(a alerting.Alert) []Receipt {
	in := cmp.Or(b.incidents[a.Incident()], &incident{})
	isOpen := map[string]bool{} // some route to the receiver is outside its mute windows
	for receiver, c := range in.cursors {
		if c.Firing[a.Fingerprint] || c.InStorm {
			isOpen[receiver] = true
		}
	}
	for _, d := range b.settings.Routing.Destinations(a.Labels) {
		isOpen[d.Receiver] = isOpen[d.Receiver] || !b.settings.Routing.Muted(d, b.now)
	}
	isSilenced := !b.settings.Silences.MutedUntil(silence.InStorm(a.Labels, in.storm), b.now).IsZero()

	var receipts []Receipt
	for _, receiver := range slices.Sorted(maps.Keys(isOpen)) {
		c, r := cmp.Or(in.cursors[receiver], &cursor{}), Receipt{Receiver: receiver, State: Waiting}
		storm := b.storms.standings[in.storm]
		switch {
		case nameOf(receiver) != receiver:
			continue
		case c.Firing[a.Fingerprint] && !c.Unsure[a.Fingerprint] && c.Error != "":
			r.State, r.At, r.Why = Lost, c.DeliveredAt, c.Error
		case c.Firing[a.Fingerprint] && !c.Unsure[a.Fingerprint]:
			r.State, r.At = Received, c.DeliveredAt
		case c.InStorm && !storm.DeliveredAt[receiver].IsZero():
			r.State, r.At = Received, storm.DeliveredAt[receiver]
		case isSilenced:
			r.State, r.Why = Muted, "a silence holds it back"
		case !isOpen[receiver]:
			r.State, r.Why = Muted, "its route is in a mute window"
		case c.InStorm && storm.Stuck[receiver]:
			r.State, r.Why = Failing, "the receiver does not take the message about its storm"
		case c.InStorm || !c.heldSince.IsZero():
			r.Why = "many groups have fallen behind together, so it waits for one message about them all"
		default:
			r.Why = "it will be in the next message about its incident"
		}
		receipts = append(receipts, r)
	}
	return receipts
}
