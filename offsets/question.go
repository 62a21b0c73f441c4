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

func (q *Question) topicPartition() kafka.TopicPartition {
	return kafka.TopicPartition{Topic: q.Topic, Partition: q.Partition}
}

// maxAnswered bounds how many questions are remembered as answered.
const maxAnswered = 100_000

// Ask replaces the open questions. It does not wait, and a question that is asked again is answered only once.
func (s *Source) Ask(questions []Question) { s.questions.Store(&questions) }

// A questionWorker answers the questions about the partitions that one broker leads, in small, paced requests.
type questionWorker struct {
	*Source
	broker *kafka.Broker
}

func (w *questionWorker) run(ctx context.Context) {
	for kafka.Sleep(ctx, time.Second) {
		w.lookInto(ctx, Tail, w.probeTails)
		w.lookInto(ctx, Past, w.backfill)
		w.lookInto(ctx, OpenTransaction, w.findTransactions)
	}
}

// lookInto hands answerSome the open questions on a subject, if there are any.
func (w *questionWorker) lookInto(ctx context.Context, about Subject, answerSome func(context.Context, []Question) error) {
	open := w.openQuestions(about)
	if len(open) == 0 {
		return
	}
	if err := answerSome(ctx, open); err != nil {
		w.requestFailed(ctx)
		w.config.Log.Debug("cannot look into a partition", "topic", open[0].Topic, "reason", w.broker.Unreachable(err))
	}
}

// openQuestions puts short tails first, since those are the ones that may hold no records.
func (w *questionWorker) openQuestions(about Subject) (open []Question) {
	metadata := w.metadata()
	for _, q := range *w.questions.Load() {
		if q.About != about || metadata.Leader(q.Topic, q.Partition).Broker != w.broker.ID {
			continue
		}
		if !w.answered.Contains(q) {
			open = append(open, q)
		}
	}

	slices.SortFunc(open, func(a, b Question) int {
		return cmp.Or(cmp.Compare(a.End-a.Offset, b.End-b.Offset), a.topicPartition().Compare(b.topicPartition()))
	})
	return open
}

// answer closes a question, with the events that answer it or with none.
func (w *questionWorker) answer(q Question, events ...Event) {
	w.answered.Add(q, struct{}{})
	w.queue.push(events...)
}

// onePerPartition takes the first questions that fit in one request, which may name a partition only once.
func onePerPartition(questions []Question, limit int) (byPartition map[kafka.TopicPartition]Question, inOrder []Question) {
	byPartition = map[kafka.TopicPartition]Question{}
	for _, q := range questions {
		_, isTaken := byPartition[q.topicPartition()]
		if !isTaken && len(inOrder) < limit {
			byPartition[q.topicPartition()] = q
			inOrder = append(inOrder, q)
		}
	}
	return byPartition, inOrder
}
