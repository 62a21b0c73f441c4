package offsets

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"lagwatch/internal/wire"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	Passed  Verdict = "ok"
	Lacking Verdict = "warning" // lagwatch works, but not in full
	Failed  Verdict = "failed"
	Skipped Verdict = "skipped"
)

// A Finding is the result of one check, with the cure if it did not pass.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
}

// maxSkew is well under what would disturb the habits that are learned from the log's times.
const maxSkew = 5 * time.Second

type doctor struct {
	config    *Config
	principal string
	addrs     []string // that have passed so far
	layout    *layout
	brokers   map[int32]*wire.Broker
	method    Method
}

// Examine checks in order what reading a cluster needs, and skips all after a check that fails.
// principal is lagwatch's, such as User:lagwatch, for the cures that grant it something.
func Examine(ctx context.Context, config Config, principal string) []Finding {
	d := &doctor{config: &config, principal: principal, addrs: config.Brokers, brokers: map[int32]*wire.Broker{}}
	var findings []Finding
	failed := false
	for _, check := range []struct {
		name string
		run  func(context.Context) (Verdict, string)
	}{
		{"name resolution", d.resolve}, {"connection", d.connect}, {"TLS", d.secure}, {"SASL", d.logIn},
		{"advertised listeners", d.reachBrokers}, {"ACLs", d.checkRights}, {"offsets topic", d.checkTopic}, {"clock skew", d.checkClock},
	} {
		f := Finding{check.name, Skipped, "an earlier check failed"}
		if !failed {
			f.Verdict, f.Detail = check.run(ctx)
		}
		findings, failed = append(findings, f), failed || f.Verdict == Failed
	}
	for _, b := range d.brokers {
		b.Close()
	}
	return findings
}

// each tries every address that is left. One that works is enough to go on with.
func (d *doctor) each(ctx context.Context, passed string, try func(context.Context, *wire.Broker) error) (Verdict, string) {
	var good, bad []string
	for _, addr := range d.addrs {
		ctx, cancel := context.WithTimeout(ctx, wire.Timeout)
		b := newBroker(d.config, -1, addr)
		if err := try(ctx, b); err != nil {
			bad = append(bad, addr+": "+b.Explain(err))
		} else {
			good = append(good, addr)
		}
		b.Close()
		cancel()
	}
	switch d.addrs = good; {
	case len(good) == 0:
		return Failed, strings.Join(bad, "\n")
	case len(bad) > 0:
		return Lacking, strings.Join(bad, "\n")
	default:
		return Passed, passed
	}
}

func (d *doctor) resolve(ctx context.Context) (Verdict, string) {
	return d.each(ctx, strings.Join(d.addrs, ", "), func(ctx context.Context, b *wire.Broker) error {
		host, _, _ := net.SplitHostPort(b.Addr)
		_, err := net.DefaultResolver.LookupHost(ctx, host)
		return err
	})
}

func (d *doctor) connect(ctx context.Context) (Verdict, string) {
	return d.each(ctx, "the port is open", func(ctx context.Context, b *wire.Broker) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", b.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (d *doctor) secure(ctx context.Context) (Verdict, string) {
	passed := "the handshake succeeded"
	if d.config.TLS == nil {
		passed = "not used, and not needed"
	}
	return d.each(ctx, passed, func(ctx context.Context, b *wire.Broker) error { return b.Greet(ctx) })
}

func (d *doctor) logIn(ctx context.Context) (Verdict, string) {
	passed := "not used, and not needed"
	if d.config.SASL != nil {
		passed = "logged in with " + d.config.SASL.Name()
	}
	return d.each(ctx, passed, func(ctx context.Context, b *wire.Broker) error {
		l, err := fetchLayout(ctx, b, &layout{})
		d.layout = cmp.Or(l, d.layout)
		return err
	})
}

func (d *doctor) reachBrokers(ctx context.Context) (Verdict, string) {
	var bad []string
	for _, id := range slices.Sorted(maps.Keys(d.layout.brokers)) {
		d.brokers[id] = newBroker(d.config, id, d.layout.brokers[id])
		if _, err := d.brokers[id].Version(ctx, kmsg.Metadata); err != nil {
			bad = append(bad, d.brokers[id].Unreachable(err).Error())
		}
	}
	if len(bad) > 0 {
		return Failed, strings.Join(bad, "\n") + "\nEach broker's advertised.listeners must give an address that this host can reach."
	}
	return Passed, fmt.Sprintf("every broker answers, %d in all, in cluster %s", len(d.brokers), d.layout.clusterID)
}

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
		if lines = append(lines, line); verdict != Failed {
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
		resp, err := wire.Ask[*kmsg.MetadataResponse](ctx, b, &kmsg.MetadataRequest{IncludeTopicAuthorizedOperations: true})
		if err != nil {
			continue
		}
		for _, t := range resp.Topics {
			if !t.IsInternal {
				if topics++; t.AuthorizedOperations >= 0 && t.AuthorizedOperations&(1<<kmsg.ACLOperationRead) == 0 {
					unreadable++
				}
			}
		}
		break
	}
	return topics, unreadable
}

func (d *doctor) checkTopic(context.Context) (Verdict, string) {
	t := d.layout.topics[offsetsTopic]
	switch {
	case d.config.Method == ByPolling:
		return Skipped, "the groups are polled"
	case d.method == ByPolling && d.config.Method == FromTopic:
		return Failed, "this cluster hides it; set the source to auto or poll"
	case d.method == ByPolling:
		return Lacking, "it cannot be read, so the groups will be polled"
	case t == nil:
		return Lacking, "it does not exist yet; Kafka creates it when the first consumer group starts"
	}
	if i := slices.IndexFunc(t.leaders, func(l leader) bool { return d.brokers[l.broker] == nil }); i >= 0 {
		return Failed, fmt.Sprintf("partition %d: %v", i, errNoLeader)
	}
	return Passed, fmt.Sprintf("%d partitions, each with a leader", len(t.leaders))
}

// checkClock waits for a commit, whose time is its broker's: no request gives a broker's clock.
func (d *doctor) checkClock(ctx context.Context) (Verdict, string) {
	if d.method != FromTopic || d.config.Method == ByPolling {
		return Skipped, "only " + offsetsTopic + " shows the brokers' clocks"
	}
	skews := make(chan time.Duration, len(d.brokers))
	for _, b := range d.brokers {
		go func() {
			skew, err := clockSkew(ctx, b, d.layout)
			if err != nil {
				skew = -1
			}
			skews <- skew
		}()
	}
	worst := time.Duration(-1)
	for range d.brokers {
		worst = max(worst, <-skews)
	}
	switch {
	case worst < 0:
		return Skipped, "no group committed within a few seconds, so there was nothing to compare"
	case worst > maxSkew:
		return Lacking, fmt.Sprintf("a broker's clock is %s from this host's; run NTP on both", worst.Round(time.Second))
	default:
		return Passed, fmt.Sprint("within ", max(worst.Round(100*time.Millisecond), 100*time.Millisecond))
	}
}

func clockSkew(ctx context.Context, b *wire.Broker, l *layout) (time.Duration, error) {
	const maxTimestampAt = 35
	ends, err := listOffsets(ctx, b, l.ledBy(b.ID, []string{offsetsTopic}), highWatermark)
	if err != nil {
		return 0, err
	}
	req := kmsg.NewPtrFetchRequest()
	req.MinBytes, req.MaxWaitMillis, req.Topics = 1, 3000, []kmsg.FetchRequestTopic{{Topic: offsetsTopic}}
	for tp, end := range ends.offsets {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = tp.partition, end, probeBytes
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
	}
	for range 2 { // longer, in all, than the usual time between commits
		resp, err := wire.Ask[*kmsg.FetchResponse](ctx, b, req)
		if err != nil {
			return 0, err
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if len(p.RecordBatches) >= batchHeader {
					return time.Since(time.UnixMilli(int64(binary.BigEndian.Uint64(p.RecordBatches[maxTimestampAt:])))).Abs(), nil
				}
			}
		}
	}
	return 0, errors.New("no commit")
}
