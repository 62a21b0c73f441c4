package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/bcrypt"

	"lagwatch/internal/config"
	"lagwatch/internal/kafka/kafkatest"
)

const (
	chart         = "../../docs/deploy/helm"
	exampleValues = "../../docs/deploy/helm-values.yaml"
	leastValues   = `{image: lagwatch, config: {clusters: [{name: prod, brokers: ["127.0.0.1:1"]}]}}`
)

// helm runs a command on the chart. Each of values is a file's name, or YAML. It knows of no cluster.
func helm(t *testing.T, command string, values ...string) *exec.Cmd {
	kafkatest.Need(t, kafkatest.Helm)
	dir := t.TempDir()
	cmd := exec.Command("helm", append(strings.Fields(command), chart)...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+writeFile(t, filepath.Join(dir, "kubeconfig"), ""))
	for i, v := range values {
		if v != exampleValues {
			v = writeFile(t, filepath.Join(dir, fmt.Sprint(i)), v)
		}
		cmd.Args = append(cmd.Args, "--values", v)
	}
	return cmd
}

func render(t *testing.T, values ...string) manifest {
	return parseManifest(t, output(t, helm(t, "template lagwatch", values...)))
}

func withObject(m manifest, kind, name string, data map[string]string) manifest {
	o := object{Kind: kind, Data: data}
	o.Metadata.Name = name
	return append(m, o)
}

// platformSecrets are those that the examples name, with a Slack that takes anything.
func platformSecrets(t *testing.T) map[string]string {
	slack := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(slack.Close)
	return map[string]string{"slack-url": slack.URL, "api-token": "5ECRET"}
}

func (p pod) expectCheck(t *testing.T, parts ...string) {
	t.Helper()
	report := output(t, lagwatch("check", "--output", "json", "--config", p.configFile()))
	report = strings.Join(strings.Fields(report), "")
	for _, part := range parts {
		if !strings.Contains(report, part) {
			t.Errorf("want %s in %s", part, report)
		}
	}
}

func TestTheChartPassesLintAndItsConfigPassesCheck(t *testing.T) {
	output(t, helm(t, "lint --strict", leastValues))
	newPod(t, render(t, leastValues, "storage: {persistent: false}")).expectCheck(t, `"problems":[]`, `"teams":0`)

	output(t, helm(t, "lint --strict", exampleValues))
	secrets := platformSecrets(t)
	m := withObject(render(t, exampleValues, "config: {team_receivers: {allow: [127.0.0.0/8]}}"), "Secret", "lagwatch", secrets)
	// No team has made its Secret or its ConfigMap yet.
	newPod(t, m).expectCheck(t, `"ok":true`, `"teams":1`, `"warning":true`)

	m = withObject(m, "Secret", "payments-lagwatch", map[string]string{"slack-url": secrets["slack-url"]})
	m = withObject(m, "Secret", "search-lagwatch", map[string]string{"hook": secrets["slack-url"]})
	m = withObject(m, "ConfigMap", "search-lagwatch", map[string]string{
		"search.yaml":   "{groups: [indexer], receivers: [{name: hook, webhook: {url_file: hook}}]}",
		"payments.yaml": "not search's to give",
		"other.yaml":    "nor this",
	})
	newPod(t, m).expectCheck(t, `"problems":[]`, `"teams":2`, `"rules":1`)
}

func TestTheChartPassesFilesOnUnchanged(t *testing.T) {
	const text = "  # {{ .group }} <é> \"\\\n\ngroups: []\n"
	m := render(t, leastValues, fmt.Sprintf(`
teams: {A_b.c: {file: %q, secret: own}}
config:
  rules: ../secrets/more
  overrides: [{ignore_lag: 10000000, labels: {paged: "no"}, annotations: {note: "{{ a }}\nb\n"}}]`, text))
	p := newPod(t, m)
	team, err := os.ReadFile(p.root + "/etc/lagwatch/teams/A_b.c.yaml")
	must(t, err)
	if string(team) != text {
		t.Errorf("the team's file is %q", team)
	}
	file, err := config.Load(p.configFile())
	must(t, err)
	if o := file.Overrides[0]; o.IgnoreLag != 10_000_000 || o.Labels["paged"] != "no" || o.Annotations["note"] != "{{ a }}\nb\n" || len(file.Rules) != 2 {
		t.Errorf("the override is %+v, and the rules are %v", o, file.Rules)
	}
}

func TestTheChartRefusesWhatWouldGoWrongLater(t *testing.T) {
	for values, want := range map[string]string{
		`image: ""`:              "give image",
		`config: {clusters: []}`: "give config.clusters",
		`replicas: 2`:            "give config.replica.group",
		`replica: 2`:             "'replica' not allowed",
		`config: {listen: ":1"}`: "the chart sets config.listen",
		`config: {replica: {group: g, url: "http://127.0.0.1"}}`:  "leave out config.replica.url",
		`teams: {../config: {file: ""}}`:                          "does not match",
		`teams: {a: {file: "", configMap: b}}`:                    "oneOf",
		`{secrets: [ours], teams: {a: {file: "", secret: ours}}}`: "give the team its own",
	} {
		out, err := helm(t, "template lagwatch", leastValues, values).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: want %s, got %v: %.300s", values, want, err, out)
		}
	}
}

func TestTheChartRollsThePodsOnlyForWhatDoesNotReload(t *testing.T) {
	load := func(m manifest) *config.File {
		for _, o := range m {
			if text, isConfig := o.Data["lagwatch.yaml"]; isConfig {
				file, err := config.Load(writeFile(t, "lagwatch.yaml", text))
				must(t, err)
				return file
			}
		}
		return nil
	}
	before := render(t, leastValues)
	changed := map[string]manifest{}
	for _, values := range []string{
		`config: {overrides: [{ignore_lag: 1}], rules: [more], no_builtin_rules: true, access: {admins: [oncall]}}`,
		`config: {receivers: [{name: a, webhook: {url_file: b}}], routes: [{receivers: [a]}]}`,
		`{rules: {a.yaml: {rules: []}}, teams: {a: {file: {groups: []}}}}`,
		`config: {clusters: [{name: prod, brokers: ["127.0.0.1:2"]}]}`,
		`config: {metrics: {partitions: true}}`,
		`config: {web_config_file: web.yml}`,
	} {
		changed[values] = render(t, leastValues, values)
	}
	t.Chdir(t.TempDir()) // so that every config's paths start from the same folder
	for values, after := range changed {
		rolls := !reflect.DeepEqual(before.workload(), after.workload())
		if keys := load(after).AwaitsRestart(load(before)); rolls != (len(keys) > 0) {
			t.Errorf("%s: the pods roll: %t; these need a restart: %v", values, rolls, keys)
		}
	}
}

func expectStatus(t *testing.T, url string, want int) {
	t.Helper()
	resp, err := http.Get(url)
	must(t, err)
	defer resp.Body.Close()
	if resp.StatusCode != want {
		t.Errorf("%s gives %d, want %d", url, resp.StatusCode, want)
	}
}

func TestTheChartsPodIsAliveWithoutKafkaAndBehindTLSAndAPassword(t *testing.T) {
	ca := kafkatest.NewAuthority(t)
	hash, err := bcrypt.GenerateFromPassword([]byte("5ECRET"), bcrypt.MinCost)
	must(t, err)
	secrets := platformSecrets(t)
	secrets["web.yml"] = fmt.Sprintf("{tls_server_config: {cert_file: %[1]q, key_file: %[1]q}, basic_auth_users: {oncall: %q}}", ca.Issue("lagwatch"), hash)
	m := render(t, exampleValues, fmt.Sprintf(
		"config: {clusters: [{name: prod, brokers: [%q]}], web_config_file: ../secrets/lagwatch/web.yml}", kafkatest.FreeAddr(t)))
	p := newPod(t, withObject(m, "Secret", "lagwatch", secrets))
	p.start(t, "::1")

	awaitPage(t, p.urlOf(p.Liveness), "ok")
	expectStatus(t, p.urlOf(p.Readiness), http.StatusServiceUnavailable)
	for _, path := range []string{"/", "/metrics", "/api/v1/groups", "/healthz/../metrics"} {
		expectStatus(t, "http://"+p.addrs["probes"]+path, http.StatusNotFound)
	}

	access, err := config.Replica{TLS: &config.TLS{CAFile: ca.File}}.Access()
	must(t, err)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: access.TLS}}
	_, port, _ := net.SplitHostPort(p.addrs["http"])
	kafkatest.Eventually(t, func() error {
		resp, err := client.Get("https://oncall:5ECRET@" + p.addrs["http"] + "/api/v1/replicas")
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if body, _ := io.ReadAll(resp.Body); !strings.Contains(string(body), `"url":"https://[::1]:`+port+`"`) {
			return fmt.Errorf("the replica says %s", body)
		}
		return nil
	})
}

func TestThePlainManifestTakesEitherKindOfAddress(t *testing.T) {
	text, err := os.ReadFile("../../docs/deploy/kubernetes.yaml")
	must(t, err)
	brokers := regexp.MustCompile(`brokers: \[.*?\]`)
	for podIP, host := range map[string]string{"127.0.0.1": "127.0.0.1", "::1": "[::1]"} {
		m := parseManifest(t, brokers.ReplaceAllString(string(text), fmt.Sprintf("brokers: [%q]", kafkatest.FreeAddr(t))))
		p := newPod(t, withObject(m, "Secret", "lagwatch", platformSecrets(t)))
		p.expectCheck(t, `"problems":[]`)
		p.start(t, podIP)

		_, port, _ := net.SplitHostPort(p.addrs["http"])
		awaitPage(t, p.urlOf(p.Liveness), "ok")
		awaitPage(t, "http://"+p.addrs["http"]+"/api/v1/replicas", `"url":"http://`+host+":"+port+`"`)
	}
}

func TestTheKEDAExampleFindsItsNumber(t *testing.T) {
	text, err := os.ReadFile("../../docs/deploy/keda.yaml")
	must(t, err)
	var scaled struct {
		Spec struct {
			Triggers []struct{ Metadata map[string]string }
		}
	}
	must(t, yaml.Unmarshal(text, &scaled))
	trigger := scaled.Spec.Triggers[0].Metadata
	_, path, _ := strings.Cut(trigger["url"], ":9740")
	path = strings.NewReplacer("billing", "image-resizer", "prod", "shop").Replace(path)
	awaitPage(t, "http://"+startDemo(t, "--speed", "100000")+path, `"`+trigger["valueLocation"]+`":`)
}
