package offsets

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
)

func (d *doctor) grant(operation, resource string) string {
	return fmt.Sprintf("\n  kafka-acls.sh --bootstrap-server %s --add --allow-principal '%s' --operation %s %s", d.addrs[0], d.principal, operation, resource)
}

func (d *doctor) checkRights(ctx context.Context) (Verdict, string) {
	wanted := *d.config
	wanted.Method = Auto
	d.method, _ = chooseMethod(ctx, &wanted, d.layout)
	denied := d.method == ByPolling && (d.layout.denied || d.layout.topics[offsetsTopic] != nil)
	groups := 0
	for _, b := range d.brokers {
		listed, _ := listGroups(ctx, b, false) // a refusal counts as none
		groups += len(listed)
	}
	topics, unreadable := d.countTopics(ctx)

	verdict, lines := Passed, []string(nil)
	lack := func(v Verdict, line string) {
		lines = append(lines, line)
		if verdict != Failed {
			verdict = v
		}
	}
	readOffsets := d.grant("Read", "--topic "+offsetsTopic)
	switch polls := d.config.Method == ByPolling; {
	case polls && groups == 0:
		lack(Lacking, "It is shown no groups. If there are some:"+d.grant("Describe", "--group '*'"))
	case polls || !denied:
	case groups == 0 || d.config.Method == FromTopic:
		lack(Failed, "It may not read "+offsetsTopic+":"+readOffsets)
	default:
		lack(Lacking, "It may not read "+offsetsTopic+", so it will poll, and see less:"+readOffsets)
	}
	if topics == 0 && d.method != Auto {
		lack(Failed, "It is shown no topics, so it can tell no lag:"+d.grant("Describe", "--topic '*'"))
	} else if unreadable > 0 {
		lack(Lacking, fmt.Sprintf("It may not read %d of the topics, so there it takes a lag of 1 for a transaction marker. This optional grant lets it read records:%s",
			unreadable, d.grant("Read", "--topic '*'")))
	}
	return verdict, cmp.Or(strings.Join(lines, "\n"), fmt.Sprintf("topics that it can see: %d", topics))
}

func (d *doctor) countTopics(ctx context.Context) (topics, unreadable int) {
	for _, b := range d.brokers {
		resp, err := kafka.Ask[*kmsg.MetadataResponse](ctx, b, &kmsg.MetadataRequest{IncludeTopicAuthorizedOperations: true})
		if err != nil {
			continue
		}
		for _, t := range resp.Topics {
			if !t.IsInternal {
				topics++
				if t.AuthorizedOperations >= 0 && t.AuthorizedOperations&(1<<kmsg.ACLOperationRead) == 0 {
					unreadable++
				}
			}
		}
		break
	}
	return topics, unreadable
}
