// Package kafkatest runs real Apache Kafka for tests, on free loopback ports.
//
// Maven fetches the jars once, into the user's cache folder. KAFKA_VERSION picks the
// release.
//
// A test that needs Kafka, or any other [Tool], calls [Need]. It is skipped if this machine lacks that, except under
// LAGWATCH_TEST_ALL=1, where it fails.
package kafkatest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// ClusterID is the id of every test cluster.
const ClusterID = "bGFnd2F0Y2gtdGVzdGluZw"

// A Cluster is brokers with ids from 1. Broker 1 is also the controller.
type Cluster struct {
	t     testing.TB
	nodes []*node
}

type node struct {
	addr       string
	configFile string
	logFile    string
	jvmOptions []string
	process    *exec.Cmd
	exited     chan struct{} // closed when the process has ended
}

// Start runs a cluster until the test ends. Each setting is a broker's KEY=VALUE, in which
// $PLAINTEXT and $CONTROLLER stand for the addresses of those listeners. One that starts with -D is for the JVM.
func Start(t testing.TB, brokers int, settings ...string) *Cluster {
	t.Helper()
	addrs := make([]string, brokers)
	for i := range addrs {
		addrs[i] = FreeAddr(t)
	}
	return start(t, ClusterID, addrs, settings)
}

// Rebuild kills the cluster, and starts an empty one with another id at the same addresses.
func (c *Cluster) Rebuild(settings ...string) *Cluster {
	c.t.Helper()
	var addrs []string
	for i, n := range c.nodes {
		c.Kill(i + 1)
		addrs = append(addrs, n.addr)
	}
	return start(c.t, "bGFnd2F0Y2gtcmVidWlsdA", addrs, settings)
}

func start(t testing.TB, clusterID string, addrs, settings []string) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	dir := t.TempDir()
	controller := FreeAddr(t)
	brokers := len(addrs)

	for id := 1; id <= brokers; id++ {
		dataDir := filepath.Join(dir, fmt.Sprint(id))
		n := &node{addr: addrs[id-1], configFile: dataDir + ".properties", logFile: dataDir + ".log"}
		config := brokerConfig(id, brokers, n.addr, controller, dataDir)
		addresses := strings.NewReplacer("$PLAINTEXT", n.addr, "$CONTROLLER", controller)
		for _, setting := range settings {
			if strings.HasPrefix(setting, "-D") {
				n.jvmOptions = append(n.jvmOptions, setting)
			} else {
				config = append(config, addresses.Replace(setting))
			}
		}
		if err := os.WriteFile(n.configFile, []byte(strings.Join(config, "\n")), 0o600); err != nil {
			t.Fatal(err)
		}

		format := Java(t, "kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", n.configFile)
		if out, err := format.CombinedOutput(); err != nil {
			t.Fatalf("format broker %d: %v\n%s", id, err, out)
		}

		c.nodes = append(c.nodes, n)
		c.launch(n)
		t.Cleanup(func() { c.Kill(id) })
	}

	for _, n := range c.nodes {
		c.await(n)
	}
	return c
}

func brokerConfig(id, brokers int, addr, controller, dir string) []string {
	roles := "broker"
	listeners := "PLAINTEXT://" + addr
	if id == 1 {
		roles = "broker,controller"
		listeners += ",CONTROLLER://" + controller
	}
	return []string{
		fmt.Sprint("node.id=", id),
		"process.roles=" + roles,
		"listeners=" + listeners,
		"advertised.listeners=PLAINTEXT://" + addr,
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT",
		"controller.listener.names=CONTROLLER",
		"controller.quorum.voters=1@" + controller,
		"log.dirs=" + filepath.ToSlash(dir),
		fmt.Sprint("offsets.topic.replication.factor=", brokers),
		fmt.Sprint("transaction.state.log.replication.factor=", brokers),
		"transaction.state.log.min.isr=1",
		// The rest only makes tests quick and small.
		"offsets.topic.num.partitions=4",
		"transaction.state.log.num.partitions=1",
		"group.initial.rebalance.delay.ms=0",
		"log.cleaner.dedupe.buffer.size=8388608",
	}
}

// launch starts a broker's process, and does not wait for it.
func (c *Cluster) launch(n *node) {
	c.t.Helper()
	log, err := os.Create(n.logFile)
	if err != nil {
		c.t.Fatal(err)
	}
	defer log.Close()

	process := Java(c.t, "kafka.Kafka", n.configFile)
	process.Args = slices.Insert(process.Args, 1, n.jvmOptions...)
	process.Stdout = log
	process.Stderr = log
	if err := process.Start(); err != nil {
		c.t.Fatal(err)
	}

	exited := make(chan struct{})
	n.process = process
	n.exited = exited
	go func() {
		_ = process.Wait() // a broker ends only by being killed, or by a failure that await reports
		close(exited)
	}()
}

// await waits until a broker has started. It fails the test if the broker exits or takes too long.
func (c *Cluster) await(n *node) {
	c.t.Helper()
	deadline := time.After(patience)
	for {
		log, _ := os.ReadFile(n.logFile)
		if bytes.Contains(log, []byte("Kafka Server started")) {
			return
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-n.exited:
		case <-deadline:
		}
		log, _ = os.ReadFile(n.logFile)
		c.t.Fatalf("Kafka did not start on %s:\n%s", n.addr, log[max(0, len(log)-4000):])
	}
}

// Addr is a broker's HOST:PORT.
func (c *Cluster) Addr(id int) string { return c.nodes[id-1].addr }

// Kill ends a broker without warning.
func (c *Cluster) Kill(id int) {
	n := c.nodes[id-1]
	_ = n.process.Process.Kill() // it may be dead already
	<-n.exited
}

// Restart starts a killed broker on the data that it left.
func (c *Cluster) Restart(id int) {
	c.t.Helper()
	c.launch(c.nodes[id-1])
	c.await(c.nodes[id-1])
}

// Pause freezes a broker, whose connections stay open, until resume is called.
func (c *Cluster) Pause(id int) (resume func()) {
	process := c.nodes[id-1].process.Process
	signal := func(s syscall.Signal) {
		if err := process.Signal(s); err != nil {
			c.t.Error(err)
		}
	}
	signal(syscall.SIGSTOP)
	return func() { signal(syscall.SIGCONT) }
}

// RestartAll kills every broker, and starts them all again.
func (c *Cluster) RestartAll() {
	c.t.Helper()
	for i := range c.nodes {
		c.Kill(i + 1)
	}
	for _, n := range c.nodes {
		c.launch(n)
	}
	for _, n := range c.nodes {
		c.await(n)
	}
}

// FreeAddr finds a loopback address that nothing listens on. Its port is below those
// that systems give to outgoing connections, one of which could take it meanwhile.
func FreeAddr(t testing.TB) string {
	t.Helper()
	for range 100 {
		port := 20000 + rand.IntN(12000)
		l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
	t.Fatal("no free port on 127.0.0.1")
	return ""
}
