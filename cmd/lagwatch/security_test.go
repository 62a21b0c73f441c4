package main

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/crypto/bcrypt"

	"lagwatch/internal/api/view"
	"lagwatch/internal/kafka/kafkatest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.WriteFile(path+".new", []byte(text), 0o600))
	must(t, os.Rename(path+".new", path))
	return path
}

// awaitGroup waits until a running lagwatch shows a group as wanted.
func awaitGroup(t *testing.T, server, cluster, group string, wanted func(view.Detail) bool) {
	t.Helper()
	kafkatest.Eventually(t, func() error {
		resp, err := impatient.Get("http://" + server + "/api/v1/groups/" + group + "?cluster=" + cluster)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		var body struct{ Group view.Detail }
		if err := json.NewDecoder(resp.Body).Decode(&body); err != nil || !wanted(body.Group) {
			return fmt.Errorf("%s answers %s: %v %+v", resp.Request.URL, resp.Status, err, body.Group) //nolint:errorlint // it may be nil
		}
		return nil
	})
}

func lagging(by float64) func(view.Detail) bool {
	return func(g view.Detail) bool {
		return g.Status != view.StatusBlind && g.Signals["lag"].Number == by && len(g.Partitions) > 0
	}
}

// tokenEndpoint gives the unsigned tokens that Kafka's own test validator takes.
func tokenEndpoint(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, secret, _ := r.BasicAuth(); secret != "5ECRET" || r.FormValue("grant_type") != "client_credentials" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":"not %s"}`, secret)
		} else {
			encode, now := base64.RawURLEncoding.EncodeToString, time.Now().Unix()
			claims := fmt.Sprintf(`{"sub":%q,"iat":%d,"exp":%d}`, id, now-1, now+12)
			fmt.Fprintf(w, `{"token_type":"bearer","expires_in":12,"access_token":"%s.%s."}`,
				encode([]byte(`{"alg":"none"}`)), encode([]byte(claims)))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestASecuredCluster(t *testing.T) {
	cluster, dir := kafkatest.StartSecured(t), t.TempDir()
	client, tokens := cluster.Client(t), tokenEndpoint(t)
	setPassword := func(password string) {
		for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
			_, err := client.Admin.AlterUserSCRAMs(t.Context(), nil,
				[]kadm.UpsertSCRAM{{User: "scram", Mechanism: mechanism, Iterations: 4096, Password: password}})
			must(t, err)
		}
		writeFile(t, filepath.Join(dir, "password"), password+"\r\n")
	}
	grant := func(acls *kadm.ACLBuilder, users ...string) {
		_, err := client.Admin.CreateACLs(t.Context(), acls.ResourcePatternType(kadm.ACLPatternLiteral).Allow(users...).AllowHosts("*"))
		must(t, err)
	}
	setPassword("5ECRET")
	client.CreateTopic("orders", 1)
	client.Write("orders", 0, 10)
	client.Commit("billing", "orders", 0, 4)
	readers := []string{"User:scram", "User:oauth", "User:CN=lagwatch"}
	grant(kadm.NewACLs().Topics("__consumer_offsets").Operations(kadm.OpRead), readers...)
	grant(kadm.NewACLs().Topics("*").Operations(kadm.OpDescribe), append(readers, "User:poller")...)
	grant(kadm.NewACLs().Groups("*").Operations(kadm.OpDescribe), "User:poller")
	certificate := cluster.Issue("lagwatch")

	t.Run("doctor names each mistake and its cure", func(t *testing.T) {
		sasl := "--brokers " + cluster.SASL + " --tls-ca-file " + cluster.File
		plain, mutual := sasl+" --sasl-mechanism PLAIN --sasl-username ", "--brokers "+cluster.MTLS+" --tls-ca-file "+cluster.File
		stranger := kafkatest.NewAuthority(t).Issue("lagwatch")
		for _, test := range [][3]string{
			{"--brokers " + kafkatest.FreeAddr(t), "failed   connection", "connection refused"},
			{"--brokers " + cluster.SASL, "failed   TLS", "it expects TLS"},
			{"--tls --brokers " + cluster.Addr(1), "failed   TLS", "it does not speak TLS"},
			{"--tls --brokers " + cluster.SASL, "failed   TLS", "--tls-ca-file"},
			{sasl + " --tls-server-name other", "failed   TLS", "is not for other"},
			{mutual, "failed   TLS", "--tls-cert-file"},
			{mutual + " --tls-cert-file " + stranger + " --tls-key-file " + stranger, "failed   TLS", "refused lagwatch's certificate"},
			{sasl, "failed   SASL", "set a SASL mechanism"},
			{"--brokers " + cluster.Addr(1) + " --sasl-mechanism plain --sasl-username a --sasl-password 5ECRET",
				"failed   SASL", "has no SASL"},
			{plain + "plain --sasl-password WR0NG", "failed   SASL", "check the username and password"},
			{sasl + " --sasl-mechanism oauthbearer --sasl-client-id oauth --sasl-client-secret WR0NG --sasl-token-url " + tokens, "failed   SASL", "HTTP 401 invalid_client"},
			{plain + "plain --sasl-password 5ECRET", "failed   ACLs",
				"--allow-principal 'User:plain' --operation Read --topic __consumer_offsets"},
			{plain + "poller --sasl-password 5ECRET", "warning  ACLs", "so it will poll"},
			{mutual + " --tls-cert-file " + certificate + " --tls-key-file " + certificate, "ok       offsets topic",
				"'User:CN=lagwatch' --operation Read --topic '*'"},
		} {
			out, err := lagwatch(append([]string{"doctor"}, strings.Fields(test[0])...)...).CombinedOutput()
			text := string(out)
			if (err != nil) != strings.HasPrefix(test[1], "failed") || !strings.Contains(text, test[1]) ||
				!strings.Contains(text, test[2]) ||
				strings.Contains(text, "5ECRET") || strings.Contains(text, "WR0NG") {
				t.Errorf("doctor %s: %v, want %q:\n%s", test[0], err, test[1:], out)
			}
		}
	})

	t.Run("replicas name the grants that they lack, and ask each other behind passwords", func(t *testing.T) {
		hash, err := bcrypt.GenerateFromPassword([]byte("5ECRET"), bcrypt.MinCost)
		must(t, err)
		writeFile(t, filepath.Join(dir, "web.yml"), fmt.Sprintf("basic_auth_users: {peer: %q}", hash))
		config := writeFile(t, filepath.Join(dir, "replica.yaml"), fmt.Sprintf(`
clusters: [{brokers: %q, tls: {ca_file: %q}, sasl: {mechanism: scram-sha-512, username: scram, password_file: password}}]
web_config_file: web.yml
replica: {group: watchers, basic_auth: {username: peer, password_file: password}}`, cluster.SASL, cluster.File))
		replica := func(flags ...string) (cmd *exec.Cmd, api string) {
			addr := kafkatest.FreeAddr(t)
			args := append([]string{"run", "--config", config, "--listen", addr, "--data-dir", t.TempDir()}, flags...)
			return lagwatch(args...), "http://peer:5ECRET@" + addr + "/api/v1/"
		}
		lacks := func(cure string) {
			cmd, _ := replica()
			log, err := cmd.StderrPipe()
			must(t, errors.Join(err, cmd.Start()))
			defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
			lines := bufio.NewScanner(log)
			for lines.Scan() && !strings.Contains(lines.Text(), cure) {
				t.Log(lines.Text())
			}
			_, _ = cmd.Process.Kill(), cmd.Wait()
			if !strings.Contains(lines.Text(), cure) {
				t.Errorf("it did not say: %s", cure)
			}
		}
		examine := func(want string) {
			if out, _ := lagwatch("doctor", "--config", config).CombinedOutput(); !strings.Contains(string(out), want) {
				t.Errorf("the doctor did not say %q:\n%s", want, out)
			}
		}
		examine("--operation Read --group watchers")
		lacks("the group watchers is denied; grant lagwatch Read")
		grant(kadm.NewACLs().Groups("watchers", "careless").Operations(kadm.OpRead), "User:scram")
		lacks("the topic watchers-state is denied; grant lagwatch Read and Write on it, and Create")
		examine("--operation Create --topic watchers-state")
		grant(kadm.NewACLs().Topics("watchers-state").Operations(kadm.OpRead, kadm.OpWrite, kadm.OpCreate), "User:scram")

		var apis []string
		for range 2 {
			cmd, api := replica()
			background(t, cmd)
			apis = append(apis, api)
		}
		for _, api := range apis {
			awaitPage(t, api+"replicas", `"shards":2`)
			awaitPage(t, api+"groups/billing", `"offset":4`)
			awaitPage(t, api+"groups", `!"watchers"`)
		}
		id := output(t, lagwatch("silence", "add", "group=x", "--for", "1h", "--reason", "r",
			"--server", strings.TrimSuffix(apis[0], "/api/v1/")))
		awaitPage(t, apis[1]+"silences", strings.TrimSpace(id))

		examine("ok       replicas")

		client.CreateTopic("careless-state", 1)
		grant(kadm.NewACLs().Topics("careless-state").Operations(kadm.OpRead, kadm.OpDescribeConfigs), "User:scram")
		cmd, _ := replica("--replica-group", "careless")
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "careless-state has cleanup.policy=delete") {
			t.Errorf("on a topic that is not compacted: %v\n%s", err, out)
		}
	})

	t.Run("peek and skip name the grants that their caller lacks, and print no password", func(t *testing.T) {
		client.Commit("stuck", "orders", 0, 4)
		says := func(args, want string) {
			t.Helper()
			flags := " --brokers " + cluster.SASL + " --tls-ca-file " + cluster.File + " --sasl-mechanism plain --sasl-username plain --sasl-password 5ECRET"
			kafkatest.Eventually(t, func() error { // a grant takes a moment
				out, _ := lagwatch(strings.Fields(args + flags)...).CombinedOutput()
				if text := string(out); !strings.Contains(text, want) || strings.Contains(text, "5ECRET") {
					return fmt.Errorf("%s: want %q:\n%s", args, want, out)
				}
				return nil
			})
		}
		const skip = "skip stuck --partition orders:0 --plain-consumer --quiet-for 1s --execute"
		says("peek stuck", "you need Describe on it")
		grant(kadm.NewACLs().Groups("stuck").Operations(kadm.OpDescribe), "User:plain")
		grant(kadm.NewACLs().Topics("orders").Operations(kadm.OpDescribe), "User:plain")
		says("peek stuck", "the topic orders is denied; you need Read")
		grant(kadm.NewACLs().Topics("orders").Operations(kadm.OpRead), "User:plain")
		says("peek stuck", "offset 4, written")
		says(skip, "and Read to move it")
		grant(kadm.NewACLs().Groups("stuck").Operations(kadm.OpRead), "User:plain")
		says(skip, "--sasl-username plain --tls-ca-file "+cluster.File+" --execute")
		_, err := client.Admin.DeleteGroups(t.Context(), "stuck")
		must(t, err)
	})

	t.Run("a forbidden group costs that group alone", func(t *testing.T) {
		client.Commit("forbidden", "orders", 0, 1)
		grant(kadm.NewACLs().Clusters().Operations(kadm.OpDescribe), "User:poller") // so it is shown every group
		denial := kadm.NewACLs().Groups("forbidden").Operations(kadm.OpDescribe).ResourcePatternType(kadm.ACLPatternLiteral).
			Deny("User:poller").DenyHosts("*")
		_, err := client.Admin.CreateACLs(t.Context(), denial)
		must(t, err)
		flags := strings.Fields("--brokers " + cluster.SASL + " --tls-ca-file " + cluster.File +
			" --sasl-mechanism plain --sasl-username poller --sasl-password 5ECRET")
		listen := kafkatest.FreeAddr(t)
		background(t, lagwatch(append([]string{"run", "--cluster", "c", "--listen", listen, "--data-dir", t.TempDir()}, flags...)...))

		awaitPage(t, "http://"+listen+"/api/v1/explain/forbidden", "may not describe it")
		awaitGroup(t, listen, "c", "billing", lagging(6))
		awaitPage(t, "http://"+listen+"/readyz", "!loaded")
		if out := output(t, lagwatch(append([]string{"doctor"}, flags...)...)); !strings.Contains(out, "will not judge them: forbidden") {
			t.Errorf("the doctor said:\n%s", out)
		}
		_, err = client.Admin.DeleteACLs(t.Context(), denial)
		must(t, err)
		awaitGroup(t, listen, "c", "forbidden", lagging(9))
	})

	t.Run("one process reads by every mechanism, while logins expire and secrets rotate", func(t *testing.T) {
		listen, names := kafkatest.FreeAddr(t), []string{"poller", "scram256", "scram512", "oauth", "mutual"}
		stranger, err := os.ReadFile(kafkatest.NewAuthority(t).Issue("lagwatch"))
		must(t, err)
		writeFile(t, filepath.Join(dir, "client.pem"), string(stranger))
		config := writeFile(t, filepath.Join(dir, "lagwatch.yaml"), fmt.Sprintf(`
clusters:
  - {name: poller, <<: &base {brokers: [%q], tls: {ca_file: %q}, poll: 500ms}, sasl: {mechanism: plain, username: poller, password: 5ECRET}}
  - {name: scram256, <<: *base, sasl: {mechanism: scram-sha-256, username: scram, password_file: password}}
  - {name: scram512, <<: *base, sasl: {mechanism: SCRAM-SHA-512, username: scram, password_file: password}}
  - {name: oauth, <<: *base, sasl: {mechanism: oauthbearer, token_url: %q, client_id: oauth, client_secret: 5ECRET}}
  - {name: mutual, brokers: %q, tls: {ca_file: %[2]q, cert_file: client.pem, key_file: client.pem}}
  - {name: dead, brokers: %[5]q}
listen: %s
data_dir: state`, cluster.SASL, cluster.File, tokens, cluster.MTLS, kafkatest.FreeAddr(t), listen))
		stop := background(t, lagwatch("run", "--config", config))
		for _, name := range names[:4] {
			awaitGroup(t, listen, name, "billing", lagging(6))
		}

		trusted, err := os.ReadFile(certificate)
		must(t, err)
		writeFile(t, filepath.Join(dir, "client.pem"), string(trusted))
		setPassword("5ECRET-2")
		client.Commit("billing", "orders", 0, 9)
		for _, name := range names { // none may read the topic, so after five seconds the last offset is taken for a marker
			awaitGroup(t, listen, name, "billing",
				func(g view.Detail) bool { return lagging(0)(g) && g.Signals["assumed_markers"].Number == 1 })
		}
		client.Write("orders", 0, 5)
		for _, name := range names {
			awaitGroup(t, listen, name, "billing", lagging(5))
		}
		log, err := stop()
		lines := slices.Collect(strings.Lines(log))
		polls := slices.DeleteFunc(lines, func(l string) bool { return !strings.Contains(l, "polling groups") })
		if err != nil || len(polls) != 1 || strings.Contains(log, "5ECRET") {
			t.Errorf("%v\n%s", err, log)
		}
	})
}
