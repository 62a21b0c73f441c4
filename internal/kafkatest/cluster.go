// Package kafkatest runs real Apache Kafka for tests, on free loopback ports.
//
// Maven fetches the jars once, into the user's cache folder. KAFKA_VERSION picks the
// release. Without Java or Maven a test is skipped, except under CI=true, where it fails.
package kafkatest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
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
	addr, config, log string
	process           *exec.Cmd
	exited            chan struct{}
}

// Start runs a cluster until the test ends. Each setting is a broker's KEY=VALUE, in which
// $PLAINTEXT and $CONTROLLER stand for the addresses of those listeners.
func Start(t testing.TB, brokers int, settings ...string) *Cluster {
	t.Helper()
	c, dir, controller := &Cluster{t: t}, t.TempDir(), FreeAddr(t)
	for id := 1; id <= brokers; id++ {
		base := filepath.Join(dir, fmt.Sprint(id))
		n := &node{addr: FreeAddr(t), config: base + ".properties", log: base + ".log"}
		config := brokerConfig(id, brokers, n.addr, controller, base)
		for _, setting := range settings {
			config = append(config, strings.NewReplacer("$PLAINTEXT", n.addr, "$CONTROLLER", controller).Replace(setting))
		}
		if err := os.WriteFile(n.config, []byte(strings.Join(config, "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		format := Java(t, "kafka.tools.StorageTool", "format", "--cluster-id", ClusterID, "--config", n.config)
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
	roles, listeners := "broker", "PLAINTEXT://"+addr
	if id == 1 {
		roles = "broker,controller"
		listeners = listeners + ",CONTROLLER://" + controller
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

func (c *Cluster) launch(n *node) {
	c.t.Helper()
	log, err := os.Create(n.log)
	if err != nil {
		c.t.Fatal(err)
	}
	defer log.Close()
	process, exited := Java(c.t, "kafka.Kafka", n.config), make(chan struct{})
	process.Stdout = log
	process.Stderr = log
	if err := process.Start(); err != nil {
		c.t.Fatal(err)
	}
	n.process = process
	n.exited = exited
	go func() {
		_ = process.Wait() // it only ever ends by being killed or failing, and await reports that
		close(exited)
	}()
}

func (c *Cluster) await(n *node) {
	c.t.Helper()
	for deadline := time.After(3 * time.Minute); ; {
		log, _ := os.ReadFile(n.log)
		if bytes.Contains(log, []byte("Kafka Server started")) {
			return
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-n.exited:
		case <-deadline:
		}
		log, _ = os.ReadFile(n.log)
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
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20000+rand.IntN(12000))); err == nil {
			defer l.Close()
			return l.Addr().String()
		}
	}
	t.Fatal("no free port on 127.0.0.1")
	return ""
}
