package main

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"lagwatch/internal/kafka/kafkatest"
)

// startAPIServer runs Kubernetes's API server with no nodes, and gives a kubeconfig for it.
func startAPIServer(t *testing.T) (kubeconfig string) {
	kafkatest.Need(t, kafkatest.Kubernetes)
	dir, etcd, peer := t.TempDir(), "http://"+kafkatest.FreeAddr(t), "http://"+kafkatest.FreeAddr(t)
	background(t, exec.Command("etcd", "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))

	addr, ca := kafkatest.FreeAddr(t), kafkatest.NewAuthority(t)
	host, port, _ := net.SplitHostPort(addr)
	key := ca.Issue("kubernetes")
	background(t, exec.Command("kube-apiserver", "--etcd-servers", etcd, "--bind-address", host, "--secure-port", port,
		"--advertise-address", host, "--endpoint-reconciler-type", "none", "--tls-cert-file", key, "--tls-private-key-file", key,
		"--token-auth-file", writeFile(t, filepath.Join(dir, "tokens.csv"), "token,admin,1,system:masters"),
		"--service-account-key-file", key, "--service-account-signing-key-file", key, "--service-account-issuer", "https://"+addr))

	kubeconfig = writeFile(t, filepath.Join(dir, "kubeconfig"), fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: admin, user: {token: token}}]`, addr, ca.File))
	kafkatest.Eventually(t, func() error { return kubectl(kubeconfig, "get", "namespace", "default").Run() })
	return kubeconfig
}

func kubectl(kubeconfig string, args ...string) *exec.Cmd {
	return exec.Command("kubectl", append([]string{"--kubeconfig", kubeconfig, "--cache-dir", kubeconfig + ".cache"}, args...)...)
}

func TestKubernetesTakesTheManifestsAsRestricted(t *testing.T) {
	kubeconfig := startAPIServer(t)
	// The standard is enforced only on pods, and nothing here makes any. But it warns of their templates.
	output(t, kubectl(kubeconfig, "label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted"))
	apply := func(file string) *exec.Cmd {
		return kubectl(kubeconfig, "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename", file)
	}
	applyChart := func(values ...string) *exec.Cmd {
		cmd := apply("-")
		cmd.Stdin = strings.NewReader(output(t, helm(t, "template lagwatch", values...)))
		return cmd
	}

	kafkatest.Eventually(t, func() error { // the label takes a moment to count
		out, _ := applyChart(leastValues, "securityContext: {allowPrivilegeEscalation: true}").CombinedOutput()
		if !strings.Contains(string(out), "would violate PodSecurity") {
			return fmt.Errorf("a pod that is not restricted gives: %s", out)
		}
		return nil
	})
	output(t, apply("../../docs/deploy/kubernetes.yaml"))
	output(t, applyChart(exampleValues, "serviceMonitor: {enabled: false}")) // the operator defines that kind
	output(t, applyChart(leastValues, `
storage: {persistent: false}
teams: {A_b.c: {configMap: "1", secret: "2"}}
service: {annotations: {a: b}}
imagePullSecrets: [{name: registry}]
env: [{name: LAGWATCH_LOG_LEVEL, value: debug}]
serviceAccountName: cloud
priorityClassName: high
podAnnotations: {a: b}
podLabels: {a: b, app.kubernetes.io/name: other}
nodeSelector: {a: b}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {}}`))
}
