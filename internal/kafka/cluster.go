package kafka

import (
	"slices"
	"sync"
)

// A Cluster knows which brokers can be asked about the cluster as a whole. It hands them out in
// rotation, because any one may be down, or cut off and out of date. The seeds always stay in the
// rotation, because all the other brokers may have moved.
//
// A Cluster is safe for concurrent use.
type Cluster struct {
	security Security
	seeds    []*Broker // the addresses that the user gave

	mu       sync.Mutex
	rotation []*Broker // never changed in place
	asked    int       // steps taken along the rotation; the next broker is at asked % len(rotation)
}

// NewCluster starts with only the seeds in the rotation. It dials nothing.
func NewCluster(security Security, seeds []string) *Cluster {
	c := &Cluster{security: security}
	for _, addr := range seeds {
		seed := findBroker(c.seeds, addr)
		if seed == nil {
			seed = c.NewBroker(NoBroker, addr)
		}
		c.seeds = append(c.seeds, seed)
	}
	c.rotation = c.seeds
	return c
}

func findBroker(brokers []*Broker, addr string) *Broker {
	for _, b := range brokers {
		if b.Addr == addr {
			return b
		}
	}
	return nil
}

// NewBroker makes a connection pool outside the rotation, which the caller must close. It dials nothing.
func (c *Cluster) NewBroker(id int32, addr string) *Broker { return newBroker(c.security, id, addr) }

// Next returns the next broker of the rotation.
func (c *Cluster) Next() *Broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.rotation[c.asked%len(c.rotation)]
	c.asked++
	return b
}

func (c *Cluster) rotationLength() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.rotation)
}

// SetBrokers is for a caller that follows the metadata, and so knows when a broker has gone. From then on,
// each round of the rotation is the given brokers and one of the seeds.
func (c *Cluster) SetBrokers(brokers []*Broker) {
	var rotation []*Broker
	for _, seed := range c.seeds {
		rotation = append(rotation, brokers...)
		rotation = append(rotation, seed)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.rotation = rotation
}

// BrokerAt returns the broker at an address that a response named. A new one joins the rotation as the
// last to be asked.
func (c *Cluster) BrokerAt(host string, port int32) *Broker {
	addr := address(host, port)
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := findBroker(c.rotation, addr); known != nil {
		return known
	}

	b := c.NewBroker(NoBroker, addr)
	next := c.asked % len(c.rotation)
	c.rotation = slices.Concat(c.rotation[next:], c.rotation[:next], []*Broker{b})
	c.asked = 0
	return b
}

// Close ends the idle connections of every broker in the rotation.
func (c *Cluster) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.rotation {
		b.Close()
	}
}
