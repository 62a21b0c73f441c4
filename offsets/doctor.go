package offsets

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"lagwatch/internal/kafka"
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

// A Finding is the result of one check. If the check did not pass, Detail says what to do.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
}

// A doctor runs the checks of [Examine]. Each check leaves here what the later ones need.
type doctor struct {
	config    *Config
	cluster   *kafka.Cluster
	principal string

	addrs    []string // the given addresses that have passed every check so far
	metadata *kafka.Metadata
	brokers  map[int32]*kafka.Broker
	method   Method // the one that Auto would choose
}

// Examine checks in order what reading a cluster needs, and skips every check after one that fails.
// principal is lagwatch's, such as User:lagwatch. It goes into the commands that would add missing ACLs.
func Examine(ctx context.Context, config Config, principal string) []Finding {
	d := &doctor{
		config:    &config,
		cluster:   config.NewCluster(),
		principal: principal,
		addrs:     config.Brokers,
		brokers:   map[int32]*kafka.Broker{},
	}
	checks := []struct {
		name string
		run  func(context.Context) (Verdict, string)
	}{
		{"name resolution", d.checkDNS},
		{"connection", d.checkConnection},
		{"TLS", d.checkTLS},
		{"SASL", d.checkSASL},
		{"advertised listeners", d.checkListeners},
		{"ACLs", d.checkACLs},
		{"leaders", d.checkLeaders},
		{"offsets topic", d.checkTopic},
		{"clock skew", d.checkClock},
	}

	var findings []Finding
	failed := false
	for _, check := range checks {
		f := Finding{Check: check.name, Verdict: Skipped, Detail: "an earlier check failed"}
		if !failed {
			f.Verdict, f.Detail = check.run(ctx)
			failed = f.Verdict == Failed
		}
		findings = append(findings, f)
	}

	for _, b := range d.brokers {
		b.Close()
	}
	return findings
}

// tryEachAddress drops the addresses that fail. One that works is enough to go on with.
// passed is the detail to give if they all work.
func (d *doctor) tryEachAddress(
	ctx context.Context, passed string, try func(context.Context, *kafka.Broker) error,
) (Verdict, string) {
	var good, bad []string
	for _, addr := range d.addrs {
		ctx, cancel := context.WithTimeout(ctx, kafka.Timeout)
		b := d.cluster.NewBroker(kafka.NoBroker, addr)
		if err := try(ctx, b); err != nil {
			bad = append(bad, addr+": "+b.Explain(err))
		} else {
			good = append(good, addr)
		}
		b.Close()
		cancel()
	}
	d.addrs = good

	switch {
	case len(good) == 0:
		return Failed, strings.Join(bad, "\n")
	case len(bad) > 0:
		return Lacking, strings.Join(bad, "\n")
	default:
		return Passed, passed
	}
}

func (d *doctor) checkDNS(ctx context.Context) (Verdict, string) {
	return d.tryEachAddress(ctx, strings.Join(d.addrs, ", "), func(ctx context.Context, b *kafka.Broker) error {
		host, _, _ := net.SplitHostPort(b.Addr)
		_, err := net.DefaultResolver.LookupHost(ctx, host)
		return err
	})
}

func (d *doctor) checkConnection(ctx context.Context) (Verdict, string) {
	return d.tryEachAddress(ctx, "the port is open", func(ctx context.Context, b *kafka.Broker) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", b.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (d *doctor) checkTLS(ctx context.Context) (Verdict, string) {
	passed := "the handshake succeeded"
	if d.config.TLS == nil {
		passed = "not used, and not needed"
	}
	return d.tryEachAddress(ctx, passed, func(ctx context.Context, b *kafka.Broker) error { return b.Ping(ctx) })
}

func (d *doctor) checkSASL(ctx context.Context) (Verdict, string) {
	passed := "not used, and not needed"
	if d.config.SASL != nil {
		passed = "logged in with " + d.config.SASL.Name()
	}
	return d.tryEachAddress(ctx, passed, func(ctx context.Context, b *kafka.Broker) error {
		metadata, err := b.FetchMetadata(ctx, nil)
		if err != nil {
			return err
		}
		d.metadata = metadata
		return nil
	})
}

func (d *doctor) checkListeners(ctx context.Context) (Verdict, string) {
	var bad []string
	for _, id := range slices.Sorted(maps.Keys(d.metadata.Brokers)) {
		b := d.cluster.NewBroker(id, d.metadata.Brokers[id])
		d.brokers[id] = b
		if _, err := b.Version(ctx, kmsg.Metadata); err != nil {
			bad = append(bad, b.Unreachable(err).Error())
		}
	}

	if len(bad) > 0 {
		const advice = "\nEach broker's advertised.listeners must give an address that this host can reach."
		return Failed, strings.Join(bad, "\n") + advice
	}
	return Passed, fmt.Sprintf("every broker answers, %d in all, in cluster %s", len(d.brokers), d.metadata.ClusterID)
}

func (d *doctor) checkTopic(context.Context) (Verdict, string) {
	topic := d.metadata.Topics[kafka.OffsetsTopic]
	switch {
	case d.config.Method == ByPolling:
		return Skipped, "the groups are polled"
	case d.method == ByPolling && d.config.Method == FromTopic:
		return Failed, "this cluster hides it; set the source to auto or poll"
	case d.method == ByPolling:
		return Lacking, "it cannot be read, so the groups will be polled"
	case topic == nil:
		return Lacking, "it does not exist yet; Kafka creates it when the first consumer group starts"
	default:
		return Passed, fmt.Sprintf("%d partitions", len(topic.Leaders))
	}
}
