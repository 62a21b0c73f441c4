// Package kafka is lagwatch's Kafka client: all that the offsets source and the replicas both need
// in order to talk to brokers. It imports no other lagwatch package.
//
//   - A [Broker] sends requests to one address, over TLS and SASL if need be.
//   - A [Cluster] finds brokers, starting from the seeds: the addresses that the user gave.
//   - [Metadata] says which broker leads each partition.
//   - [Broker.ListOffsets] asks for watermarks, and for offsets by time.
//   - [CutBatch] and [EncodeBatch] read and write record batches.
//   - [Broker.Explain] and [Resource] word failures for the person on call.
//
// kafka-go only dials and pools connections. Its client cannot be used, because it hides internal
// topics and learns of brokers only from the seeds. Requests are encoded with franz-go's kmsg.
package kafka
