package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
	"lagwatch/offsets"
)

// Examine checks the grants that a group of replicas needs. It joins no group, and creates no topic.
// principal goes into the commands that would add the missing ones.
func Examine(ctx context.Context, config offsets.Config, group, principal string) offsets.Finding {
	cluster := kafka.NewCluster(kafka.Security{TLS: config.TLS, SASL: config.SASL, ClientID: config.ClientID}, config.Brokers)
	defer cluster.Close()
	topic := newStateTopic(cluster, group, slog.New(slog.DiscardHandler))
	onGroup, groupErr := newMember(cluster, group).missingGrants(ctx)
	onTopic, topicErr := topic.missingGrants(ctx)

	var lines []string
	ask := func(operations []string, resource string) {
		if len(operations) > 0 {
			lines = append(lines, fmt.Sprintf("  kafka-acls.sh --bootstrap-server %s --add --allow-principal '%s' --operation %s %s",
				config.Brokers[0], principal, strings.Join(operations, " --operation "), resource))
		}
	}
	ask(onGroup, "--group "+group)
	ask(onTopic, "--topic "+topic.name)

	finding := offsets.Finding{Check: "replicas", Verdict: offsets.Failed}
	switch err := errors.Join(groupErr, topicErr); {
	case len(lines) > 0:
		finding.Detail = "Replicas need these grants:\n" + strings.Join(lines, "\n")
	case err != nil:
		finding.Detail = err.Error()
	default:
		finding.Verdict = offsets.Passed
		finding.Detail = fmt.Sprintf("it may join the group %s, and keep its state in %s", group, topic.name)
	}
	return finding
}

// missingGrants sends the heartbeat of a member that does not exist. A broker checks the grant before it finds that out.
func (m *member) missingGrants(ctx context.Context) ([]string, error) {
	req := &kmsg.HeartbeatRequest{Group: m.group, MemberID: "lagwatch-doctor"}
	_, err := askCoordinator(ctx, m, req, func(r *kmsg.HeartbeatResponse) int16 { return r.ErrorCode })
	if errors.Is(err, kafkago.GroupAuthorizationFailed) {
		return []string{"Read"}, nil
	}
	if _, isAnswer := errors.AsType[kafkago.Error](err); isAnswer {
		return nil, nil
	}
	return nil, err
}

// missingGrants can tell Read and Write apart from Describe only for a topic that exists.
func (t *stateTopic) missingGrants(ctx context.Context) (missing []string, err error) {
	req := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &t.name}}, IncludeTopicAuthorizedOperations: true}
	resp, err := kafka.AskAny[*kmsg.MetadataResponse](ctx, t.cluster, req)
	if err != nil {
		return nil, err
	}
	if len(resp.Topics) != 1 {
		return nil, errNoAnswer
	}

	switch topic := resp.Topics[0]; kafkago.Error(topic.ErrorCode) {
	case kafkago.TopicAuthorizationFailed:
		return []string{"Read", "Write", "Create"}, nil
	case kafkago.UnknownTopicOrPartition:
		err := t.create(ctx, true)
		if errors.Is(err, kafkago.TopicAuthorizationFailed) {
			return []string{"Create"}, nil
		}
		return nil, err
	default:
		lacks := func(operation kmsg.ACLOperation) bool {
			return topic.AuthorizedOperations >= 0 && topic.AuthorizedOperations&(1<<operation) == 0
		}
		if lacks(kmsg.ACLOperationRead) {
			missing = append(missing, "Read")
		}
		if lacks(kmsg.ACLOperationWrite) {
			missing = append(missing, "Write")
		}
		return missing, t.checkCompacted(ctx)
	}
}
