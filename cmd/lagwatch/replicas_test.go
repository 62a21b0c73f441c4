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

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
	"lagwatch/internal/kafka/kafkatest"
	"lagwatch/notifiers/slack/slacktest"
)

const groupCount, shardCount = 60, 12

// A deployment is three brokers, groups that lag when told to, three replicas, and what those have sent.
type deployment struct {
	*kafkatest.Cluster
	t        *testing.T
	client   *kafkatest.Client
	slack    *slacktest.Server
	config   string
	group    string
	replicas [3]*replicaProcess

	mu      sync.Mutex
	refused string              // the pager answers 503 to messages about this group
	heard   map[string][]string // statuses, by group
	want    map[string][]string
}

type replicaProcess struct {
	*exec.Cmd
	addr, dir string
	stop      func() (string, error)
}

func newDeployment(t *testing.T) *deployment {
	d := &deployment{t: t, slack: slacktest.Start(t), heard: map[string][]string{}, want: map[string][]string{}}
	d.Cluster = kafkatest.Start(t, 3, fmt.Sprint("offsets.topic.num.partitions=", shardCount))
	d.client = d.Client(t)
	d.client.CreateTopic("orders", 1)
	d.client.Write("orders", 0, 10)
	for i := range groupCount {
		d.client.Commit(fmt.Sprint("g", i), "orders", 0, 10)
	}
	for i := 0; d.group == "" || d.coordinator() == 1; i++ { // broker 1 is the controller too
		d.group = fmt.Sprint("lagwatch-", i)
	}
	receiver, dir := httptest.NewServer(d), t.TempDir()
	t.Cleanup(receiver.Close)
	writeFile(t, filepath.Join(dir, "rules.yaml"), "rules: [{alert: Lag, expr: lag > 5}]")
	d.config = writeFile(t, filepath.Join(dir, "lagwatch.yaml"), fmt.Sprintf(`
clusters: [{name: shop, brokers: [%q, %q], poll: 1s}]
rules: [rules.yaml]
no_builtin_rules: true
receivers: [{name: pager, webhook: {url: %s}}, {name: chat, slack: {token: %s, channel: %q, api_url: %s}}]
routes: [{match: {group: "g[0-2]"}, receivers: [chat], continue: true}, {receivers: [pager]}]`,
		d.Addr(1), d.Addr(2), receiver.URL, slacktest.BotToken, slacktest.Channel, d.slack.URL))
	for i := range d.replicas {
		d.replicas[i] = &replicaProcess{addr: kafkatest.FreeAddr(t), dir: t.TempDir()}
	}
	return d
}

func (d *deployment) coordinator() int {
	found := d.client.Admin.FindGroupCoordinators(d.t.Context(), d.group)
	must(d.t, found.Error())
	return int(found[d.group].NodeID)
}

func (d *deployment) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var m struct {
		Status      string
		GroupLabels struct{ Group string }
	}
	if json.NewDecoder(r.Body).Decode(&m) != nil || (d.refused != "" && m.GroupLabels.Group == d.refused) {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	d.heard[m.GroupLabels.Group] = append(d.heard[m.GroupLabels.Group], m.Status)
}

func (d *deployment) start(i int, flags ...string) {
	r := d.replicas[i]
	r.Cmd = lagwatch(append([]string{"run", "--config", d.config, "--listen", r.addr, "--data-dir", r.dir}, flags...)...)
	r.stop = background(d.t, r.Cmd)
}

func (d *deployment) join(i int) { d.start(i, "--replica-group", d.group) }

func (d *deployment) stop(i int) {
	if log, err := d.replicas[i].stop(); err != nil {
		d.t.Fatalf("%v\n%s", err, log)
	}
}

func (d *deployment) get(i int, route string, body any) error {
	resp, err := http.Get("http://" + d.replicas[i].addr + "/api/v1/" + route)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.NewDecoder(resp.Body).Decode(body)
}

// awaitBalance waits until some replicas have split the shards evenly and judge every group. It returns each one's groups.
func (d *deployment) awaitBalance(replicas ...int) (owned map[int][]string) {
	d.t.Helper()
	kafkatest.Eventually(d.t, func() error {
		owned = map[int][]string{}
		for _, i := range replicas {
			var own query.Groups
			var status struct {
				Clusters []struct{ Shards map[string]int }
			}
			if err := d.get(i, "status?local=true", &status); err != nil {
				return err
			}
			if len(status.Clusters) == 0 || status.Clusters[0].Shards["live"] != shardCount/len(replicas) {
				return fmt.Errorf("replica %d: %+v", i, status)
			}
			if err := d.get(i, "groups?local=true", &own); err != nil {
				return err
			}
			for _, g := range own.Groups {
				if g.Status == view.StatusOK || g.Status == view.StatusFiring {
					owned[i] = append(owned[i], g.Group)
				}
			}
		}
		all := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(owned))...)))
		if len(all) != groupCount || len(slices.Compact(all)) != groupCount {
			return fmt.Errorf("they judge %v", owned)
		}
		return nil
	})
	return owned
}

// flip makes a healthy group fall behind, or a lagging one catch up, and notes the message that is then due.
func (d *deployment) flip(group string) {
	status, offset := "firing", int64(0)
	if len(d.want[group])%2 == 1 {
		status = "resolved"
		offset = 10
	}
	d.want[group] = append(d.want[group], status)
	d.client.Commit(group, "orders", 0, offset)
}

// flipTwo opens one incident and closes another. It leaves alone g0 to g9, which Slack and the silence cover.
func (d *deployment) flipTwo(groups []string) {
	for _, wasTold := range []int{0, 1} {
		d.flip(groups[slices.IndexFunc(groups, func(g string) bool { return len(g) > 2 && len(d.want[g]) == wasTold })])
	}
}

// expect waits for exactly the messages that are due, and until each replica has saved that it sent them.
func (d *deployment) expect(replicas ...int) {
	d.t.Helper()
	kafkatest.Eventually(d.t, func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		for group, heard := range d.heard {
			if want := d.want[group]; len(heard) > len(want) {
				d.t.Fatalf("heard %q of %q, want %q", heard, group, want)
			}
		}
		if !maps.EqualFunc(d.heard, d.want, slices.Equal) {
			return fmt.Errorf("heard %v\nwant %v", d.heard, d.want)
		}
		return nil
	})
	for _, i := range replicas {
		awaitPage(d.t, "http://"+d.replicas[i].addr+"/api/v1/receivers?local=true", `!"waiting":1`)
		output(d.t, lagwatch("silence", "add", "group=nobody", "--for", "1h", "--reason", "it returns once all is saved",
			"--server", d.replicas[i].addr))
	}
}

// checkThreads wants one thread for each of g0 to g2, with one edit and one reply. Both must say that it has resolved.
func (d *deployment) checkThreads() error {
	messages, replies := countPosts(d.slack)
	edits := d.slack.Calls("chat.update")
	for _, group := range []string{"g0", "g1", "g2"} {
		thread := d.slack.Find("RESOLVED: Lag: " + group)
		if messages != 3 || replies != 3 || edits != 3 || len(thread) != 2 || thread[1].ThreadTS != thread[0].TS {
			return fmt.Errorf("%s should have kept its thread; after %d edits, Slack has %q", group, edits, d.slack.Find())
		}
	}
	return nil
}

func (d *deployment) refuse(group string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.refused = group
}

func TestReplicasNeitherLoseNorRepeatAPage(t *testing.T) {
	d := newDeployment(t)
	t.Log("a standalone lagwatch with open incidents becomes the first replica")
	d.start(0)
	for i := range 3 { // before the others, or Slack would hear of them as part of a storm
		d.flip(fmt.Sprint("g", i))
	}
	awaitPage(t, "http://"+d.replicas[0].addr+"/api/v1/receivers", `"name":"chat","sent":3`)
	for i := 10; i < groupCount; i++ {
		if i%5 < 2 {
			d.flip(fmt.Sprint("g", i))
		}
	}
	d.expect()
	d.stop(0)
	d.join(0)
	d.awaitBalance(0)
	d.join(1)
	two := d.awaitBalance(0, 1)
	d.join(2)
	owned := d.awaitBalance(0, 1, 2)
	for i := range 2 {
		if slices.ContainsFunc(owned[i], func(g string) bool { return !slices.Contains(two[i], g) }) {
			t.Errorf("a join moved groups between the others: %v, and then %v", two, owned)
		}
	}

	t.Log("each shows every group, and has every silence")
	id := strings.TrimSpace(output(t, lagwatch("silence", "add", "group=~g[3-9]", "--until-caught-up", "--reason",
		"a replay", "--server", d.replicas[1].addr)))
	for i, r := range d.replicas {
		awaitPage(t, "http://"+r.addr+"/api/v1/silences", id)
		awaitPage(t, "http://"+r.addr+"/api/v1/overview?page=1", `"matched":60,"page_size":50,"statuses":{"firing":23,"ok":37}`)
		awaitPage(t, "http://"+r.addr+"/api/v1/explain/"+owned[(i+1)%3][0], `"rule":"Lag"`)
		table := output(t, lagwatch("status", "--server", r.addr))
		if strings.Count(table, "\n") != 1+groupCount || strings.LastIndex(table, "firing") > strings.Index(table, " ok ") {
			t.Errorf("replica %d shows:\n%s", i, table)
		}
	}
	for i := 3; i <= 9; i++ {
		d.client.Commit(fmt.Sprint("g", i), "orders", 0, 0)
	}

	t.Log("one is killed")
	d.expect(0)
	killed := time.Now()
	must(t, d.replicas[0].Process.Kill())
	_, _ = d.replicas[0].stop()
	awaitPage(t, "http://"+d.replicas[1].addr+"/api/v1/groups", `"missing":["the replica at http://`+d.replicas[0].addr)
	d.flipTwo(owned[0])
	d.expect()
	t.Logf("its groups were paged for after %.1f s", time.Since(killed).Seconds())
	d.replicas[0].dir = t.TempDir()
	d.join(0)
	owned = d.awaitBalance(0, 1, 2)

	t.Log("one is paused, with a page unsent")
	unsent := owned[1][slices.IndexFunc(owned[1], func(g string) bool { return len(g) > 2 && len(d.want[g]) == 0 })]
	d.refuse(unsent)
	d.flip(unsent)
	awaitPage(t, "http://"+d.replicas[1].addr+"/api/v1/receivers?local=true", "503")
	must(t, d.replicas[1].Process.Signal(syscall.SIGSTOP))
	d.awaitBalance(0, 2)
	d.refuse("")
	d.expect()
	d.flip(unsent)
	d.expect()
	must(t, d.replicas[1].Process.Signal(syscall.SIGCONT))
	owned = d.awaitBalance(0, 1, 2)

	t.Log("each is restarted in turn")
	for i := range d.replicas {
		d.flipTwo(owned[i])
		d.stop(i)
		d.join(i)
		owned = d.awaitBalance(0, 1, 2)
	}
	d.expect(0, 1, 2)

	t.Log("their coordinator is killed")
	d.Kill(d.coordinator())
	for i := range d.replicas {
		d.flipTwo(owned[i])
	}
	d.expect()

	t.Log("all catch up, the silenced ones last")
	for group, told := range d.want {
		if len(told)%2 == 1 {
			d.flip(group)
		}
	}
	for i := 3; i <= 9; i++ {
		awaitPage(t, "http://"+d.replicas[0].addr+"/api/v1/silences", id)
		d.client.Commit(fmt.Sprint("g", i), "orders", 0, 10)
	}
	awaitPage(t, "http://"+d.replicas[2].addr+"/api/v1/silences", "!"+id)
	kafkatest.Eventually(t, d.checkThreads) // Slack gets only one message a second
	d.expect(0, 1, 2)

	t.Log("Kafka goes down, and one of them says so")
	for broker := 1; broker <= 3; broker++ {
		d.Kill(broker)
	}
	for _, r := range d.replicas {
		awaitPage(t, "http://"+r.addr+"/metrics", `lagwatch_blind{cluster="shop"} 1`)
	}
	d.want[""] = []string{"firing"}
	d.expect()
	must(t, d.checkThreads())
}
