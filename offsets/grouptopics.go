package offsets

import (
	"context"
	"maps"
	"slices"
	"strings"

	"lagwatch/internal/kafka"
)

// keepHiddenOffsets gives a group back its offsets on a topic that lagwatch may no longer describe. A broker leaves those
// out without a word, and they would seem to have been deleted.
func (p *groupPoller) keepHiddenOffsets(ctx context.Context, answers map[string]groupOffsets) error {
	missing := p.table.offsetsMissingFrom(answers)
	topics := map[string]bool{}
	for _, offsets := range missing {
		for tp := range offsets {
			topics[tp.Topic] = true
		}
	}
	if len(topics) == 0 {
		return nil
	}

	denied, err := p.broker.DeniedTopics(ctx, slices.Collect(maps.Keys(topics)))
	for name, offsets := range missing {
		answer := answers[name]
		for tp, offset := range offsets {
			if slices.Contains(denied, tp.Topic) {
				answer.add(tp.Topic, tp.Partition, offset, 0)
			}
		}
		answers[name] = answer
	}
	return err
}

// respellTopics is for Event Hubs, where a topic's name can differ in case between the metadata and a group.
// It gives the groups the metadata's spelling.
func (p *groupPoller) respellTopics(ctx context.Context, described descriptions, answers map[string]groupOffsets) {
	spellings := map[string]string{}
	respell := func(topic string) string {
		if spellings[topic] == "" {
			spellings[topic] = p.spellingOf(ctx, topic)
		}
		return spellings[topic]
	}

	for _, answer := range answers {
		for tp, offset := range answer.offsets {
			if topic := respell(tp.Topic); topic != tp.Topic {
				delete(answer.offsets, tp)
				answer.offsets[kafka.TopicPartition{Topic: topic, Partition: tp.Partition}] = offset
			}
		}
	}
	for _, d := range described {
		for _, m := range d.members {
			for i := range m.Subscribed {
				m.Subscribed[i] = respell(m.Subscribed[i])
			}
			for topic, partitions := range m.Assigned {
				if listed := respell(topic); listed != topic {
					delete(m.Assigned, topic)
					m.Assigned[listed] = partitions
				}
			}
		}
	}
}

// spellingOf keeps a name that is a topic of its own, as it is in Kafka even if that is new, or may not be described.
func (p *groupPoller) spellingOf(ctx context.Context, topic string) string {
	known := p.metadata()
	switch {
	case known.Topics[topic] != nil:
		return topic
	case known.Topics[p.spellings[topic]] != nil:
		return p.spellings[topic]
	}
	for listed := range known.Topics {
		if !strings.EqualFold(listed, topic) {
			continue
		}
		latest, err := p.broker.FetchMetadata(ctx, nil)
		denied, deniedErr := p.broker.DeniedTopics(ctx, []string{topic})
		if err == nil && deniedErr == nil && latest.Topics[topic] == nil && len(denied) == 0 {
			p.spellings[topic] = listed
			return listed
		}
	}
	return topic
}
