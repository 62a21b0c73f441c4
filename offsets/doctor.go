package offsets

import (
	"cmp"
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

// A Finding is the result of one check, with the cure if it did not pass.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
}

type doctor struct {
	config    *Config
	principal string
	addrs     []string // that have passed so far
	layout    *layout
	brokers   map[int32]*kafka.Broker
	method    Method
}

// Examine checks in order what reading a cluster needs, and skips all after a check that fails.
// principal is lagwatch's, such as User:lagwatch, for the cures that grant it something.
func Examine(ctx context.Context, config Config, principal string) []Finding {
	d := &doctor{config: &config, principal: principal, addrs: config.Brokers, brokers: map[int32]*kafka.Broker{}}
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
		findings = append(findings, f)
		failed = failed || f.Verdict == Failed
	}
	for _, b := range d.brokers {
		b.Close()
	}
	return findings
}

// each tries every address that is left. One that works is enough to go on with.
func (d *doctor) each(ctx context.Context, passed string, try func(context.Context, *kafka.Broker) error) (Verdict, string) {
	var good, bad []string
	for _, addr := range d.addrs {
		ctx, cancel := context.WithTimeout(ctx, kafka.Timeout)
		b := newBroker(d.config, -1, addr)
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

func (d *doctor) resolve(ctx context.Context) (Verdict, string) {
	return d.each(ctx, strings.Join(d.addrs, ", "), func(ctx context.Context, b *kafka.Broker) error {
		host, _, _ := net.SplitHostPort(b.Addr)
		_, err := net.DefaultResolver.LookupHost(ctx, host)
		return err
	})
}

func (d *doctor) connect(ctx context.Context) (Verdict, string) {
	return d.each(ctx, "the port is open", func(ctx context.Context, b *kafka.Broker) error {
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
	return d.each(ctx, passed, func(ctx context.Context, b *kafka.Broker) error { return b.Ping(ctx) })
}

func (d *doctor) logIn(ctx context.Context) (Verdict, string) {
	passed := "not used, and not needed"
	if d.config.SASL != nil {
		passed = "logged in with " + d.config.SASL.Name()
	}
	return d.each(ctx, passed, func(ctx context.Context, b *kafka.Broker) error {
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
