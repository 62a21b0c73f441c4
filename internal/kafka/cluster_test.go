package kafka

import (
	"strings"
	"testing"
)

// nextAddrs takes n steps along the rotation. It dials nothing.
func nextAddrs(c *Cluster, n int) string {
	var addrs []string
	for range n {
		addrs = append(addrs, c.Next().Addr)
	}
	return strings.Join(addrs, " ")
}

func TestEachRoundOfKnownBrokersEndsWithAnotherSeed(t *testing.T) {
	c := NewCluster(Security{}, []string{"s:1", "s:2"})
	c.SetBrokers([]*Broker{c.NewBroker(1, "b:1"), c.NewBroker(2, "b:2")})
	if got := nextAddrs(c, 7); got != "b:1 b:2 s:1 b:1 b:2 s:2 b:1" {
		t.Errorf("the rotation is %s", got)
	}

	c.SetBrokers(nil)
	if got := nextAddrs(c, 2); got != "s:2 s:1" {
		t.Errorf("with no brokers, the rotation is %s", got)
	}
}

func TestADiscoveredBrokerJoinsTheRotationOnceAndLast(t *testing.T) {
	c := NewCluster(Security{}, []string{"s:1", "s:2"})
	seed := c.Next()
	found := c.BrokerAt("b", 1)
	if c.BrokerAt("s", 1) != seed || c.BrokerAt("b", 1) != found {
		t.Error("an address has two connection pools")
	}
	if got := nextAddrs(c, 4); got != "s:2 s:1 b:1 s:2" {
		t.Errorf("the rotation is %s", got)
	}
}
