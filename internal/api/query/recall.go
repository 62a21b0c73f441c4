package query

import (
	"context"

	"lagwatch/internal/dispatch"
	"lagwatch/internal/storage/timeline"
)

// A process knows only how its own messages ended. After a restart or a handover, the timelines have the rest.

const (
	maxRecalled = 10_000
	// maxRecallsAtOnce bounds the timelines that one request reads. The next request goes on with the rest.
	maxRecallsAtOnce = 5
)

// A sentMessage names a message by its incident, its receiver, and the time at which it was decided on.
type sentMessage struct {
	cluster, key, receiver string
	decidedAt              int64 // in Unix nanoseconds
}

// recallDeliveries fills in the receipts that are unknown.
func (s *Set) recallDeliveries(ctx context.Context, q Query, troubles []Trouble) {
	if q.Local { // the replica that asks will look in every replica's timelines
		return
	}
	readsLeft := maxRecallsAtOnce
	for _, t := range troubles {
		for _, receipt := range t.unknownReceipts() {
			sent := sentMessage{t.Cluster, t.Key, receipt.Receiver, receipt.At.UnixNano()}
			if !s.recalled.Contains(sent) && readsLeft > 0 {
				readsLeft--
				s.readDelivery(ctx, sent, Query{Cluster: t.Cluster, Group: t.Key, From: receipt.At, To: receipt.At})
			}
			switch entry, _ := s.recalled.Get(sent); {
			case entry.Kind != timeline.Delivered:
			case entry.Error != "":
				*receipt = dispatch.Receipt{Receiver: receipt.Receiver, State: dispatch.Lost, At: entry.At, Why: entry.Error}
			default:
				*receipt = dispatch.Receipt{Receiver: receipt.Receiver, State: dispatch.Delivered, At: entry.At}
			}
		}
	}
}

func (t Trouble) unknownReceipts() (unknown []*dispatch.Receipt) {
	for _, a := range t.Alerts {
		for i := range a.Receipts {
			if a.Receipts[i].State == dispatch.Unknown {
				unknown = append(unknown, &a.Receipts[i])
			}
		}
	}
	return unknown
}

// readDelivery remembers a message's entry in its timeline, or an empty entry once it is sure that there is none.
func (s *Set) readDelivery(ctx context.Context, sent sentMessage, when Query) {
	found, err := s.gatherIncidents(ctx, incidentQuery{Query: when, notes: true})
	for _, note := range found.Notes {
		if note.Kind == timeline.Delivered && note.Receiver == sent.receiver && note.Decided.UnixNano() == sent.decidedAt {
			s.recalled.Add(sent, note.Entry)
			return
		}
	}
	if err == nil && len(found.Missing) == 0 {
		s.recalled.Add(sent, timeline.Entry{})
	}
}
