package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Aborted lists the aborted transactions that a fetch under [ReadCommitted] has reported, and whose markers have yet to be read.
type Aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction

// Follow takes each batch of the fetch in turn, and reports whether it belongs to an aborted transaction.
func (a *Aborted) Follow(batch *Batch) bool {
	i := slices.IndexFunc(*a, func(t kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
		return t.ProducerID == batch.ProducerID && t.FirstOffset <= batch.BaseOffset
	})
	if i >= 0 && batch.IsControl() { // this marker ends the transaction
		*a = slices.Delete(*a, i, i+1)
	}
	return i >= 0 && batch.IsTransactional()
}
