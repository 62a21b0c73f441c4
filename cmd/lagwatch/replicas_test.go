package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/cluster"
	"lagwatch/internal/kafkatest"
)

const estateGroups, estateShards = 60, 12

// An estate is three brokers, groups that lag when told to, three replicas, and what those have sent.
type estate struct {
	*kafkatest.Cluster
	t        *testing.T
	client   *kafkatest.Client
	config   string
	group    string
	replicas [3]*replicaProcess

	mu      sync.Mutex
	refused string              // the group of which the pager takes nothing
	heard   map[string][]string // statuses, by group
	want    map[string][]string
	slack   []string
}

type replicaProcess struct {
	*exec.Cmd
	addr, dir string
	stop      func() (string, error)
}

func newEstate(t *testing.T) *estate {
	e := &estate{t: t, heard: map[string][]string{}, want: map[string][]string{}}
	e.Cluster = kafkatest.Start(t, 3, fmt.Sprint("offsets.topic.num.partitions=", estateShards))
	e.client = e.Client(t)
	e.client.CreateTopic("orders", 1)
	e.client.Write("orders", 0, 10)
	for i := range estateGroups {
		e.client.Commit(fmt.Sprint("g", i), "orders", 0, 10)
	}
	for i := 0; e.group == "" || e.coordinator() == 1; i++ { // broker 1 is the controller too
		e.group = fmt.Sprint("lagwatch-", i)
	}
	receiver, dir := httptest.NewServer(e), t.TempDir()
	t.Cleanup(receiver.Close)
	writeFile(t, filepath.Join(dir, "rules.yaml"), "rules: [{alert: Lag, expr: lag > 5}]")
	e.config = writeFile(t, filepath.Join(dir, "lagwatch.yaml"), fmt.Sprintf(`
clusters: [{name: shop, brokers: [%q, %q], poll: 1s}]
rules: [rules.yaml]
no_builtin_rules: true
receivers: [{name: pager, webhook: {url: %s}}, {name: chat, slack: {token: xoxb-1, channel: "#kafka", api_url: %[3]s}}]
routes: [{match: {group: "g[0-2]"}, receivers: [chat], continue: true}, {receivers: [pager]}]`, e.Addr(1), e.Addr(2), receiver.URL))
	for i := range e.replicas {
		e.replicas[i] = &replicaProcess{addr: kafkatest.FreeAddr(t), dir: t.TempDir()}
	}
	return e
}

func (e *estate) coordinator() int {
	found := e.client.Admin.FindGroupCoordinators(e.t.Context(), e.group)
	must(e.t, found.Error())
	return int(found[e.group].NodeID)
}

func (e *estate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if method, isSlack := strings.CutPrefix(r.URL.Path, "/chat."); isSlack {
		e.slack = append(e.slack, fmt.Sprintf("%s in thread: %t", method, r.FormValue("ts")+r.FormValue("thread_ts") != ""))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"ok":true,"channel":"C1","ts":"1.1"}`)
		return
	}
	var m struct {
		Status      string
		GroupLabels struct{ Group string }
	}
	if json.NewDecoder(r.Body).Decode(&m) != nil || (e.refused != "" && m.GroupLabels.Group == e.refused) {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	e.heard[m.GroupLabels.Group] = append(e.heard[m.GroupLabels.Group], m.Status)
}

func (e *estate) start(i int, flags ...string) {
	r := e.replicas[i]
	r.Cmd = lagwatch(append([]string{"run", "--config", e.config, "--listen", r.addr, "--data-dir", r.dir}, flags...)...)
	r.stop = background(e.t, r.Cmd)
}

func (e *estate) join(i int) { e.start(i, "--replica-group", e.group) }

func (e *estate) stop(i int) {
	if log, err := e.replicas[i].stop(); err != nil {
		e.t.Fatalf("%v\n%s", err, log)
	}
}

func (e *estate) get(i int, route string, body any) error {
	resp, err := http.Get("http://" + e.replicas[i].addr + "/api/v1/" + route)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.NewDecoder(resp.Body).Decode(body)
}

// share waits until some replicas judge every group between them, evenly, and gives each one's.
func (e *estate) share(replicas ...int) (owned map[int][]string) {
	e.t.Helper()
	kafkatest.Eventually(e.t, func() error {
		owned = map[int][]string{}
		for _, i := range replicas {
			var own cluster.Groups
			var status struct {
				Clusters []struct{ Shards map[string]int }
			}
			if e.get(i, "status?local=true", &status) != nil || len(status.Clusters) == 0 || status.Clusters[0].Shards["live"] != estateShards/len(replicas) || e.get(i, "groups?local=true", &own) != nil {
				return fmt.Errorf("replica %d: %+v", i, status)
			}
			for _, g := range own.Groups {
				if g.Status == engine.StatusOK || g.Status == engine.StatusFiring {
					owned[i] = append(owned[i], g.Group)
				}
			}
		}
		all := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(owned))...)))
		if len(all) != estateGroups || len(slices.Compact(all)) != estateGroups {
			return fmt.Errorf("they judge %v", owned)
		}
		return nil
	})
	return owned
}

// flip has a group that is well fall behind, and one that is behind catch up.
func (e *estate) flip(group string) {
	status, offset := "firing", int64(0)
	if len(e.want[group])%2 == 1 {
		status = "resolved"
		offset = 10
	}
	e.want[group] = append(e.want[group], status)
	e.client.Commit(group, "orders", 0, offset)
}

// flipTwo opens one incident and closes another. It leaves alone the groups of Slack and of the silence.
func (e *estate) flipTwo(groups []string) {
	for _, wasTold := range []int{0, 1} {
		e.flip(groups[slices.IndexFunc(groups, func(g string) bool { return len(g) > 2 && len(e.want[g]) == wasTold })])
	}
}

// expect waits for exactly the messages that are due, and until each replica has saved that it sent them.
func (e *estate) expect(replicas ...int) {
	e.t.Helper()
	kafkatest.Eventually(e.t, func() error {
		e.mu.Lock()
		defer e.mu.Unlock()
		for group, heard := range e.heard {
			if want := e.want[group]; len(heard) > len(want) {
				e.t.Fatalf("heard %q of %q, want %q", heard, group, want)
			}
		}
		if !maps.EqualFunc(e.heard, e.want, slices.Equal) {
			return fmt.Errorf("heard %v\nwant %v", e.heard, e.want)
		}
		return nil
	})
	for _, i := range replicas {
		awaitPage(e.t, "http://"+e.replicas[i].addr+"/api/v1/receivers?local=true", `!"waiting":1`)
		output(e.t, lagwatch("silence", "add", "group=nobody", "--for", "1h", "--reason", "it returns once all is saved", "--server", e.replicas[i].addr))
	}
}

func (e *estate) refuse(group string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.refused = group
}

func TestReplicasNeitherLoseNorRepeatAPage(t *testing.T) {
	e := newEstate(t)
	t.Log("a lone lagwatch with open incidents becomes the first replica")
	e.start(0)
	for i := range estateGroups {
		if i < 3 || (i >= 10 && i%5 < 2) {
			e.flip(fmt.Sprint("g", i))
		}
	}
	e.expect()
	awaitPage(t, "http://"+e.replicas[0].addr+"/api/v1/receivers", `"name":"chat","sent":3`)
	e.stop(0)
	e.join(0)
	e.share(0)
	e.join(1)
	two := e.share(0, 1)
	e.join(2)
	owned := e.share(0, 1, 2)
	for i := range 2 {
		if slices.ContainsFunc(owned[i], func(g string) bool { return !slices.Contains(two[i], g) }) {
			t.Errorf("a join moved groups between the others: %v, and then %v", two, owned)
		}
	}

	t.Log("each shows every group, and has every silence")
	id := strings.TrimSpace(output(t, lagwatch("silence", "add", "group=~g[3-9]", "--until-caught-up", "--reason", "a replay", "--server", e.replicas[1].addr)))
	for i, r := range e.replicas {
		awaitPage(t, "http://"+r.addr+"/api/v1/silences", id)
		awaitPage(t, "http://"+r.addr+"/api/v1/overview?page=1", `"matched":60,"page_size":50,"statuses":{"firing":23,"ok":37}`)
		awaitPage(t, "http://"+r.addr+"/api/v1/explain/"+owned[(i+1)%3][0], `"rule":"Lag"`)
		if table := output(t, lagwatch("status", "--server", r.addr)); strings.Count(table, "\n") != 1+estateGroups || strings.LastIndex(table, "firing") > strings.Index(table, " ok ") {
			t.Errorf("replica %d shows:\n%s", i, table)
		}
	}
	for i := 3; i <= 9; i++ {
		e.client.Commit(fmt.Sprint("g", i), "orders", 0, 0)
	}

	t.Log("one is killed")
	e.expect(0)
	killed := time.Now()
	must(t, e.replicas[0].Process.Kill())
	_, _ = e.replicas[0].stop()
	awaitPage(t, "http://"+e.replicas[1].addr+"/api/v1/groups", `"missing":["the replica at http://`+e.replicas[0].addr)
	e.flipTwo(owned[0])
	e.expect()
	t.Logf("its groups were paged for after %.1f s", time.Since(killed).Seconds())
	e.replicas[0].dir = t.TempDir()
	e.join(0)
	owned = e.share(0, 1, 2)

	t.Log("one is paused, with a page unsent")
	unsent := owned[1][slices.IndexFunc(owned[1], func(g string) bool { return len(g) > 2 && len(e.want[g]) == 0 })]
	e.refuse(unsent)
	e.flip(unsent)
	awaitPage(t, "http://"+e.replicas[1].addr+"/api/v1/receivers?local=true", "503")
	must(t, e.replicas[1].Process.Signal(syscall.SIGSTOP))
	e.share(0, 2)
	e.refuse("")
	e.expect()
	e.flip(unsent)
	e.expect()
	must(t, e.replicas[1].Process.Signal(syscall.SIGCONT))
	owned = e.share(0, 1, 2)

	t.Log("each is restarted in turn")
	for i := range e.replicas {
		e.flipTwo(owned[i])
		e.stop(i)
		e.join(i)
		owned = e.share(0, 1, 2)
	}
	e.expect(0, 1, 2)

	t.Log("their coordinator is killed")
	e.Kill(e.coordinator())
	for i := range e.replicas {
		e.flipTwo(owned[i])
	}
	e.expect()

	t.Log("all catch up, the silenced ones last")
	for group, told := range e.want {
		if len(told)%2 == 1 {
			e.flip(group)
		}
	}
	for i := 3; i <= 9; i++ {
		awaitPage(t, "http://"+e.replicas[0].addr+"/api/v1/silences", id)
		e.client.Commit(fmt.Sprint("g", i), "orders", 0, 10)
	}
	awaitPage(t, "http://"+e.replicas[2].addr+"/api/v1/silences", "!"+id)
	e.expect(0, 1, 2)

	t.Log("Kafka goes down, and one of them says so")
	for broker := 1; broker <= 3; broker++ {
		e.Kill(broker)
	}
	for _, r := range e.replicas {
		awaitPage(t, "http://"+r.addr+"/metrics", `lagwatch_blind{cluster="shop"} 1`)
	}
	e.want[""] = []string{"firing"}
	e.expect()
	slices.Sort(e.slack)
	if want := slices.Concat(slices.Repeat([]string{"postMessage in thread: false"}, 3), slices.Repeat([]string{"postMessage in thread: true"}, 3),
		slices.Repeat([]string{"update in thread: true"}, 3)); !slices.Equal(e.slack, want) {
		t.Errorf("each incident should keep its thread; Slack got %q", e.slack)
	}
}
