package offsets

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

type transaction = kmsg.DescribeTransactionsResponseTransactionState

// findTransactions names the transactions that hold partitions back. Without the right to
// describe them, a broker lists none, and the question goes unanswered.
func (in *inquirer) findTransactions(ctx context.Context, questions []Question) error {
	var open []transaction
	for id, addr := range in.watchlist.layout.Load().brokers {
		b := newBroker(&in.config, id, addr)
		found, _ := openTransactions(ctx, b) // a broker that is down hides only its own
		b.Close()
		open = append(open, found...)
	}
	slices.SortFunc(open, func(a, b transaction) int { return cmp.Compare(a.StartTimestamp, b.StartTimestamp) })
	producers, err := in.holders(ctx, questions)
	if err != nil && !errors.Is(err, kafka.ErrNotOffered) {
		return err
	}
	for _, q := range questions {
		producer, known := producers[q]
		i := slices.IndexFunc(open, func(t transaction) bool { // failing the producer's id, the oldest that wrote there
			return (!known || t.ProducerID == producer) && slices.ContainsFunc(t.Topics, func(topic kmsg.DescribeTransactionsResponseTransactionStateTopic) bool {
				return topic.Topic == q.Topic && slices.Contains(topic.Partitions, q.Partition)
			})
		})
		if i < 0 {
			in.answer(q)
			continue
		}
		in.answer(q, Event{Kind: KindTransaction, Topic: q.Topic, Partition: q.Partition, Offset: q.Offset, TransactionalID: validText([]byte(open[i].TransactionalID))})
	}
	return nil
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

// holders gives the id of the producer whose transaction starts at each offset. It needs Read on the topic.
func (in *inquirer) holders(ctx context.Context, questions []Question) (map[Question]int64, error) {
	asked, _ := onePerPartition(questions, len(questions))
	req := kmsg.NewPtrDescribeProducersRequest()
	for tp := range asked {
		req.Topics = append(req.Topics, kmsg.DescribeProducersRequestTopic{Topic: tp.topic, Partitions: []int32{tp.partition}})
	}
	resp, err := kafka.Ask[*kmsg.DescribeProducersResponse](ctx, in.broker, req)
	if err != nil {
		return nil, err
	}
	holders := map[Question]int64{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			q := asked[topicPartition{t.Topic, p.Partition}]
			for _, producer := range p.ActiveProducers {
				if producer.CurrentTxnStartOffset == q.Offset {
					holders[q] = producer.ProducerID
				}
			}
		}
	}
	return holders, nil
}
