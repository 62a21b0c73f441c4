package app

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"lagwatch/internal/api/web"
	"lagwatch/internal/app/client"
	"lagwatch/internal/kafka/kafkatest"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers/silence"
	"lagwatch/offsets"
)

func silenceOf(t *testing.T, group string) silence.Request {
	request := silence.Request{Matchers: make([]silence.Matcher, 1), For: "1h", Author: "a", Reason: "r"}
	must(t, request.Matchers[0].UnmarshalText([]byte("group="+group)))
	return request
}

// quietOptions are for a process whose Kafka is down.
func quietOptions(t *testing.T) Options {
	options := testOptions(t, kafkatest.FreeAddr(t))
	options.Receivers.Webhooks = []string{serve(t, &pager{})}
	return options
}

func TestOnlyLagwatchsOwnUserFindsItsToken(t *testing.T) {
	options := quietOptions(t)
	options.Server.Listen = kafkatest.FreeAddr(t)
	var log bytes.Buffer
	options.Log = slog.New(slog.NewTextHandler(&log, nil))
	server, stop := start(t, options)
	_, err := server.AddSilence(t.Context(), silenceOf(t, "a"))
	must(t, err)
	link, err := server.SignInLink(t.Context())
	must(t, err)
	_, token, _ := strings.Cut(link, "/#token=")

	// This proxy makes its callers look local. It also stands for a server that names the token's file in order to be sent it.
	var gotToken atomic.Bool
	target, _ := url.Parse(server.Server)
	proxy := client.Client{Server: serve(t, &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		gotToken.CompareAndSwap(false, r.In.Header.Get(web.TokenHeader) != "")
	}})}
	if _, err := proxy.AddSilence(t.Context(), silenceOf(t, "b")); err == nil || gotToken.Load() {
		t.Errorf("through a proxy: %v", err)
	}
	proxy.Token.Value = token
	_, err = proxy.AddSilence(t.Context(), silenceOf(t, "b"))
	must(t, err)

	stop()
	info, err := os.Stat(filepath.Join(options.DataDir, client.TokenFileName))
	must(t, err)
	if len(token) < 26 || info.Mode().Perm() != 0o600 || strings.Contains(log.String(), token) {
		t.Errorf("the token has %d characters and the mode %v, and the log is:\n%s", len(token), info.Mode(), &log)
	}
	http.DefaultClient.CloseIdleConnections() // they lead to the process that has stopped
	server, _ = start(t, options)
	if again, err := server.SignInLink(t.Context()); again != link {
		t.Errorf("a restart signs browsers out: %v", err)
	}
}

func TestTheHeartbeatStopsWhileNobodyCanBeTold(t *testing.T) {
	kafka := startWithLag(t)
	var isMended atomic.Bool
	var heartbeats atomic.Int32
	options := testOptions(t, kafka.Addr(1))
	options.Receivers.Webhooks = []string{serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !isMended.Load() {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))}
	heartbeat := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { heartbeats.Add(1) }))
	options.Rules.ConfigFile = writeFile(t, filepath.Join(t.TempDir(), "c.yaml"), "heartbeat: {interval: 1s, url: "+heartbeat+"}")

	server, _ := start(t, options)
	awaitText(t, server, "/api/v1/status", "nobody can be told")
	before := heartbeats.Load()
	time.Sleep(4 * time.Second)
	if beats := heartbeats.Load() - before; beats > 1 { // one may have been on its way
		t.Errorf("%d more beats", beats)
	}
	isMended.Store(true)
	kafkatest.Eventually(t, func() error {
		if heartbeats.Load() < before+2 {
			return errors.New("the heartbeat has not come back")
		}
		return nil
	})
}

func startWithLag(t *testing.T) *kafkatest.Cluster {
	kafka := kafkatest.Start(t, 1)
	producer := kafka.Client(t)
	producer.CreateTopic("orders", 1)
	producer.Write("orders", 0, 10)
	producer.Commit("billing", "orders", 0, 0)
	return kafka
}

func TestStateIsFoundAgainHoweverItsClusterIsGiven(t *testing.T) {
	kafka := startWithLag(t)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	pager := &pager{}
	options := testOptions(t, "")
	options.DataDir = ""
	options.Receivers.Webhooks = []string{serve(t, pager)}
	addr, alias := kafka.Addr(1), strings.Replace(kafka.Addr(1), "127.0.0.1", "localhost", 1)

	for i, cluster := range []ClusterOptions{{Brokers: []string{addr}}, {Brokers: []string{addr, alias}}, {Brokers: []string{alias}}, {Brokers: []string{addr}}} {
		options.Clusters = cluster
		server, stop := start(t, options)
		if i == 0 {
			_, err := server.AddSilence(t.Context(), silenceOf(t, "kept"))
			must(t, err)
		}
		awaitText(t, server, "/readyz", "ready")
		awaitText(t, server, "/api/v1/silences", "kept")
		pager.await(t, "firing")
		stop()
	}
}

func TestWhichFolderIsTheSameClusters(t *testing.T) {
	unnamed := store.Changes{{Kind: store.KindName, Name: "a:1,b:1"}: []byte("id")}
	named := store.Changes{{Kind: store.KindName, Cluster: "prod", Name: "a:1"}: []byte("id")}
	for _, test := range []struct {
		state          store.Changes
		name, addr, id string
		want           bool
	}{
		{unnamed, "", "c:1", "id", true}, {unnamed, "", "b:1", "", true}, {unnamed, "prod", "a:1", "id", true},
		{unnamed, "", "a:1", "other", false}, {unnamed, "", "c:1", "", false},
		{named, "prod", "c:1", "", true}, {named, "", "a:1", "id", true}, {named, "production", "a:1", "id", true},
		{named, "trial", "a:1", "other", false},
	} {
		if got := holdsCluster(test.state, offsets.Config{Cluster: test.name, Brokers: []string{test.addr}}, test.id); got != test.want {
			t.Errorf("%+v", test)
		}
	}
}

func TestAReplicaOutlivesItsTopic(t *testing.T) {
	kafka := startWithLag(t)
	producer := kafka.Client(t)
	admin := kadm.NewClient(producer.Client)
	pager := &pager{}
	options := testOptions(t, kafka.Addr(1))
	options.Replica.Group = "lagwatch"
	options.Receivers.Webhooks = []string{serve(t, pager)}
	deleteTopic := func() {
		_, err := admin.DeleteTopic(t.Context(), "lagwatch-state")
		must(t, err)
	}
	restartedClient := func() (client.Client, func()) {
		server, stop := start(t, options)
		awaitText(t, server, "/readyz", "ready")
		awaitText(t, server, "/api/v1/silences", "kept")
		return server, stop
	}

	var log logBuffer
	first := options
	first.Log = slog.New(slog.NewTextHandler(&log, nil))
	server, stop := start(t, first)
	pager.await(t, "firing")
	_, err := server.AddSilence(t.Context(), silenceOf(t, "kept"))
	must(t, err)
	deleteTopic()
	log.await(t, "has been filled again")
	stop()

	options.DataDir = t.TempDir() // so that all it knows is from the topic
	_, stop = restartedClient()
	stop()
	deleteTopic()
	producer.Commit("billing", "orders", 0, 10)
	server, _ = restartedClient()
	pager.await(t, "firing", "resolved")

	// An entry that the topic cannot take is reported, and holds up no other.
	limit := []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("1500")}}
	_, err = admin.AlterTopicConfigs(t.Context(), limit, "lagwatch-state")
	must(t, err)
	kafkatest.Eventually(t, func() error {
		var name string
		for range 140 {
			name += rand.Text()
		}
		_, err := server.AddSilence(t.Context(), silenceOf(t, name))
		if status := get(t.Context(), server, "/api/v1/status"); err != nil || !strings.Contains(status, "too large for the topic") {
			return fmt.Errorf("%w: %s", err, status)
		}
		return nil
	})
	producer.Commit("billing", "orders", 0, 0)
	pager.await(t, "firing", "resolved", "firing")
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) await(t *testing.T, want string) {
	t.Helper()
	kafkatest.Eventually(t, func() error {
		b.mu.Lock()
		defer b.mu.Unlock()
		if !strings.Contains(b.text.String(), want) {
			return fmt.Errorf("the log lacks %q:\n%s", want, &b.text)
		}
		return nil
	})
}

func TestADamagedStateFileKeepsWhatIsWhole(t *testing.T) {
	options := quietOptions(t)
	server, stop := start(t, options)
	for _, group := range []string{"spoilt", "kept"} {
		_, err := server.AddSilence(t.Context(), silenceOf(t, group))
		must(t, err)
	}
	stop()
	path := filepath.Join(options.DataDir, "state.db")
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, bytes.ReplaceAll(data, []byte("spoilt"), []byte("spoilu")), 0o600))

	for range 2 {
		server, stop = start(t, options)
		if body, err := server.Silences(t.Context()); err != nil || len(body.Silences) != 1 {
			t.Errorf("%+v, %v", body, err)
		}
		stop()
	}
}

func TestAClaimOnEverythingTakesNoGroupThatARouteNames(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "teams"), 0o700))
	for name, text := range map[string]string{
		"teams/greedy.yaml": "groups: [.*, pay-own]\nreceivers: [{name: pager, webhook: {url: 'http://host'}}]",
		"lagwatch.yaml": `
teams: [teams]
overrides: [{match: {group: ledger}, labels: {owner: books}}]
receivers: [{name: pay, webhook: {url: 'http://host'}}, {name: books, webhook: {url: 'http://host'}}]
routes:
  - {match: {group: "pay-.*", severity: critical}, receivers: [pay]}
  - {match: {owner: books}, receivers: [books]}
  - {match: {group: "test-.*"}, receivers: []}
  - {match: {cluster: c}, receivers: [books]}`,
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	settings, _, err := RuleOptions{ConfigFile: filepath.Join(dir, "lagwatch.yaml")}.Load()
	must(t, err)
	for group, want := range map[string]string{
		"pay-api": "pay", "ledger": "books", "pay-own": "greedy/pager", "test-1": "greedy/pager", "other": "greedy/pager",
	} {
		routes := RoutesFor(settings, map[string]string{"cluster": "c", "group": group, "severity": "critical"})
		if len(routes) != 1 || routes[0].Receiver != want {
			t.Errorf("%s goes to %+v", group, routes)
		}
	}
}
