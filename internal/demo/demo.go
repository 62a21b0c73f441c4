// Package demo holds the recording that "lagwatch demo" plays.
package demo

import _ "embed"

// Recording was made on Apache Kafka with real Java, Streams and librdkafka consumers.
// Its groups, topics, clients and hosts were renamed; its times and offsets are as recorded.
//
//go:embed shop.jsonl.gz
var Recording []byte

// Story introduces the recording.
const Story = `This is a recording of six consumer groups on a real Kafka cluster, played fast.
Five stay healthy, through a rolling restart, a trickle of traffic and transaction markers.
After six minutes, order-processor meets a record on payment_success that it cannot process.`
