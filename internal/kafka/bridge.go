package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// This file lasts until offsets and replica have moved to Cluster and CutBatch.

// NewBroker gives way to [Cluster.NewBroker].
func NewBroker(security Security, id int32, addr string) *Broker {
	return newBroker(security, id, addr)
}

// Request gives way to [Ask].
func (b *Broker) Request(ctx context.Context, req kmsg.Request, buf *[]byte) (kmsg.Response, error) {
	return b.request(ctx, req, buf)
}

// ReadBatch gives way to [CutBatch].
func ReadBatch(batch *kmsg.RecordBatch, raw []byte) bool {
	return batch.ReadFrom(raw) == nil && Checksum(raw) == uint32(batch.CRC)
}
