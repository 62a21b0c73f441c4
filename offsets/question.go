package offsets

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/internal/kafka"
)

// A Question asks for what costs too much to poll for every partition. It is answered, if at
// all, by an event.
type Question struct {
	About     Subject
	Topic     string
	Partition int32
	Offset    int64
	End       int64     // the high-watermark
	Before    time.Time // when the partition's known history starts
}

// Subject says what a [Question] asks, and so which of its fields are set.
type Subject uint8

// The subjects. Each comment lists the fields that it sets, besides Topic and Partition.
const (
	Tail            Subject = iota // Offset, End: do the unread offsets hold records? KindNoRecords answers.
	Past                           // End, Before: when did the log reach End? Estimated watermarks answer.
	OpenTransaction                // Offset: who holds the stable offset there? KindTransaction answers.
)

// answeredRemembered bounds the memory of what need not be looked into again.
const answeredRemembered = 100_000

// Ask replaces the open questions. It does not wait, and one that is asked again is answered once.
func (s *Source) Ask(questions []Question) { s.questions.Store(&questions) }

// An inquirer answers the questions about one broker's partitions, in small, paced requests.
type inquirer struct {
	*Source
	broker *kafka.Broker
}

func (in *inquirer) run(ctx context.Context) {
	for kafka.Sleep(ctx, time.Second) {
		for about, answer := range [...]func(context.Context, []Question) error{Tail: in.probe, Past: in.backfill, OpenTransaction: in.findTransactions} {
			if open := in.open(Subject(about)); len(open) > 0 {
				if err := answer(ctx, open); err != nil {
					in.failed(ctx)
					in.config.Log.Debug("cannot look into a partition", "topic", open[0].Topic, "reason", in.broker.Unreachable(err))
				}
			}
		}
	}
}

// open puts short tails first: those are the ones that may hold nothing.
func (in *inquirer) open(about Subject) (open []Question) {
	l := in.watchlist.layout.Load()
	for _, q := range *in.questions.Load() {
		if q.About == about && l.leader(q.Topic, q.Partition).broker == in.broker.ID && !in.answered.Contains(q) {
			open = append(open, q)
		}
	}
	slices.SortFunc(open, func(a, b Question) int {
		return cmp.Or(cmp.Compare(a.End-a.Offset, b.End-b.Offset), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return open
}

func (in *inquirer) answer(q Question, events ...Event) {
	in.answered.Add(q, struct{}{})
	in.queue.push(events...)
}

// onePerPartition takes the first questions that fit in one request, by partition.
func onePerPartition(questions []Question, limit int) (map[topicPartition]Question, []Question) {
	byPartition := map[topicPartition]Question{}
	var taken []Question
	for _, q := range questions {
		tp := topicPartition{q.Topic, q.Partition}
		if _, has := byPartition[tp]; !has && len(taken) < limit {
			byPartition[tp] = q
			taken = append(taken, q)
		}
	}
	return byPartition, taken
}
