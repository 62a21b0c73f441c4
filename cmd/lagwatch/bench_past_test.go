package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"lagwatch/internal/kafka"
	"lagwatch/internal/kafka/kafkatest"
	"lagwatch/offsets"
)

const benchShards = 50

// writePast appends rounds of commits, 5 s apart, straight to the offsets topic. Through the
// coordinator, 50 million would take a quarter of an hour.
func (l *load) writePast(b *testing.B, cluster *kafkatest.Cluster, rounds int64) {
	writer, now := cluster.Client(b, kgo.ClientID("__admin_client")), time.Now() // the one id that may write there
	const name = "__consumer_offsets"
	topics, err := writer.Admin.ListTopicsWithInternal(b.Context(), name)
	must(b, err)
	byShard, longest := make([][]int, benchShards), 0
	for group := range *benchGroups {
		shard := offsets.ShardOf(fmt.Sprint("group-", group), benchShards)
		byShard[shard] = append(byShard[shard], group)
		longest = max(longest, len(byShard[shard]))
	}
	for l.offset < rounds {
		must(b, l.produce(b))
		var writing errgroup.Group
		writing.SetLimit(4)
		for i := range longest {
			writing.Go(func() error {
				topic := kmsg.ProduceRequestTopic{Topic: name, TopicID: topics[name].ID}
				for shard, groups := range byShard {
					if i < len(groups) {
						batch := commitBatch(groups[i], l.offset, now.Add(time.Duration(l.offset-rounds)*5*time.Second))
						topic.Partitions = append(topic.Partitions,
							kmsg.ProduceRequestTopicPartition{Partition: int32(shard), Records: batch})
					}
				}
				return appendBatches(b, writer, topic)
			})
		}
		must(b, writing.Wait())
	}
}

func appendBatches(b *testing.B, writer *kafkatest.Client, topic kmsg.ProduceRequestTopic) error {
	request := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{topic}}
	resp, err := request.RequestWith(b.Context(), writer.SeedBrokers()[0])
	if err != nil {
		return err
	}
	for _, p := range resp.Topics[0].Partitions {
		if p.ErrorCode != 0 {
			return fmt.Errorf("shard %d: error %d", p.Partition, p.ErrorCode)
		}
	}
	return nil
}

func commitBatch(group int, offset int64, at time.Time) []byte {
	var records []byte
	for i, partition := range rand.Perm(10) {
		r := kmsg.Record{
			OffsetDelta: int32(i),
			Key: (&kmsg.OffsetCommitKey{
				Version: 1, Group: fmt.Sprint("group-", group), Topic: loadTopic(group), Partition: int32(partition),
			}).AppendTo(nil),
			Value: (&kmsg.OffsetCommitValue{
				Version: 3, Offset: offset, LeaderEpoch: -1, CommitTimestamp: at.UnixMilli(),
			}).AppendTo(nil),
		}
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		records = r.AppendTo(records)
	}
	batch := (&kmsg.RecordBatch{
		Length: int32(49 + len(records)), Magic: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		FirstTimestamp: at.UnixMilli(), MaxTimestamp: at.UnixMilli(), LastOffsetDelta: 9, NumRecords: 10, Records: records,
	}).AppendTo(nil)
	binary.BigEndian.PutUint32(batch[17:], kafka.Checksum(batch))
	return batch
}
