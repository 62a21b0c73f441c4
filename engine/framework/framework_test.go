package framework

import (
	"strings"
	"testing"
)

func TestClientsAreKnownByTheirDefaultIDs(t *testing.T) {
	for clientID, want := range map[string]Framework{
		"connector-consumer-audit-file-0":          {Kind: Connect, Connector: "audit-file"},
		"consumer-app-1-StreamThread-2-consumer":   {Kind: Streams},
		"consumer-billing-4":                       {Kind: Java},
		"consumer-1":                               {Kind: Java},
		"rdkafka":                                  {Kind: Librdkafka},
		"kafka-python-2.2.0":                       {Kind: KafkaPython},
		"aiokafka-0.15.0":                          {Kind: Aiokafka},
		"kafkajs":                                  {Kind: KafkaJS},
		"app@host (github.com/segmentio/kafka-go)": {Kind: GoClient},
		"mailer":                                   {},
		"consumer":                                 {},
	} {
		if got := Of(clientID); got != want {
			t.Errorf("%s is %+v, want %+v", clientID, got.Kind, want.Kind)
		}
	}
}

func TestFailureTopicsAreKnownByTheirNames(t *testing.T) {
	for role, names := range map[Role][]string{
		Retries:     {"a.b-retry", "a.b-retry-0", "a.b-retry-30000", "a.b.retry.5m", "a.b_retry_2000", "a.b.RETRY", "a.b-retry1"},
		DeadLetters: {"a.b-dlt", "a.b.DLT", "a.b_dlq", "a.b-dead-letter", "a.b.deadletters", "a.b-dead-letter-queue", "a.b-retry-dlt", "dlq-a.b", "dead-letter-topic-a.b"},
		Possible:    {"error.a.b"},
	} {
		for _, name := range names {
			if source, got := SourceOf(name); source != "a.b" || got != role {
				t.Errorf("%s has the source %q and the role %d, want %d", name, source, got, role)
			}
		}
	}
	for _, name := range []string{"orders", "retry", "dlq", "retry-policies", "orders-retrying", "orders-retry-policy", "app-errors", "error.logs", "payment-failed"} {
		if source, role := SourceOf(name); role != Ordinary {
			t.Errorf("%s has the source %q", name, source)
		}
	}
}

func FuzzASourceIsPartOfTheName(f *testing.F) {
	f.Add("orders-retry-0")
	f.Add("dlq-dlq")
	f.Fuzz(func(t *testing.T, name string) {
		source, role := SourceOf(name)
		if (source == "") != (role == Ordinary) || !strings.Contains(name, source) || (source != "" && len(source) >= len(name)) {
			t.Errorf("%q has the source %q and the role %d", name, source, role)
		}
	})
}
