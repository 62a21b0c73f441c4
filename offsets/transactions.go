package offsets

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/offsets/groupslog"
)

type transaction = kmsg.DescribeTransactionsResponseTransactionState

// findTransactions answers OpenTransaction questions, by naming the transactions that hold partitions back.
// Without Describe on their transactional ids a broker lists none, and the question gets no event.
func (w *questionWorker) findTransactions(ctx context.Context, questions []Question) error {
	open := w.allOpenTransactions(ctx)
	producers, err := w.blockingProducers(ctx, questions)
	if err != nil && !errors.Is(err, kafka.ErrNotOffered) {
		return err
	}

	for _, q := range questions {
		// If the producer is not known, the oldest transaction that wrote to the partition is named.
		producer, known := producers[q]
		i := slices.IndexFunc(open, func(t transaction) bool {
			return (!known || t.ProducerID == producer) && wroteTo(&t, q.topicPartition())
		})
		if i < 0 {
			w.answer(q)
			continue
		}
		w.answer(q, Event{
			Kind:            KindTransaction,
			Topic:           q.Topic,
			Partition:       q.Partition,
			Offset:          q.Offset,
			TransactionalID: groupslog.ValidText([]byte(open[i].TransactionalID)),
		})
	}
	return nil
}

func wroteTo(t *transaction, tp kafka.TopicPartition) bool {
	for _, topic := range t.Topics {
		if topic.Topic == tp.Topic && slices.Contains(topic.Partitions, tp.Partition) {
			return true
		}
	}
	return false
}

// allOpenTransactions asks every broker, since any may coordinate a transaction. The oldest comes first.
func (w *questionWorker) allOpenTransactions(ctx context.Context) []transaction {
	var open []transaction
	for id, addr := range w.metadata().Brokers {
		b := w.cluster.NewBroker(id, addr)
		found, _ := openTransactions(ctx, b) // a broker that is down hides only its own
		b.Close()
		open = append(open, found...)
	}
	slices.SortFunc(open, func(a, b transaction) int { return cmp.Compare(a.StartTimestamp, b.StartTimestamp) })
	return open
}

func openTransactions(ctx context.Context, b *kafka.Broker) ([]transaction, error) {
	list := kmsg.NewPtrListTransactionsRequest()
	list.StateFilters = []string{"Ongoing"}
	listed, err := kafka.Ask[*kmsg.ListTransactionsResponse](ctx, b, list)
	if err != nil || len(listed.TransactionStates) == 0 {
		return nil, err
	}

	describe := kmsg.NewPtrDescribeTransactionsRequest()
	for _, t := range listed.TransactionStates {
		describe.TransactionalIDs = append(describe.TransactionalIDs, t.TransactionalID)
	}
	described, err := kafka.Ask[*kmsg.DescribeTransactionsResponse](ctx, b, describe)
	if err != nil {
		return nil, err
	}
	return described.TransactionStates, nil
}

// blockingProducers returns the id of the producer whose transaction starts at each question's offset.
// A broker tells that only to a client with Read on the topic.
func (w *questionWorker) blockingProducers(ctx context.Context, questions []Question) (map[Question]int64, error) {
	byPartition, _ := onePerPartition(questions, len(questions))
	req := kmsg.NewPtrDescribeProducersRequest()
	for tp := range byPartition {
		topic := kmsg.DescribeProducersRequestTopic{Topic: tp.Topic, Partitions: []int32{tp.Partition}}
		req.Topics = append(req.Topics, topic)
	}
	resp, err := kafka.Ask[*kmsg.DescribeProducersResponse](ctx, w.broker, req)
	if err != nil {
		return nil, err
	}

	producers := map[Question]int64{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			q := byPartition[kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}]
			for _, producer := range p.ActiveProducers {
				if producer.CurrentTxnStartOffset == q.Offset {
					producers[q] = producer.ProducerID
				}
			}
		}
	}
	return producers, nil
}
