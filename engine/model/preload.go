package model

import (
	"runtime"

	"lagwatch/offsets"
)

// Preload reads the groups and positions that some commits are about to change, and changes nothing.
//
// The model is far larger than the processor's cache. While a commit is applied, each part of its group would be waited for
// in turn, and that took most of the time. In this short loop, the processor fetches many at once.
func (c *Cluster) Preload(events []offsets.Event) {
	if !c.Ready { // a shard that loads has the same few groups commit again and again
		return
	}
	var g *Group
	var last *Subscription
	for i := range events {
		event := &events[i]
		if event.Kind != offsets.KindCommit {
			continue
		}
		if g == nil || g.Name != event.Group {
			g = c.Groups[event.Group]
			if g == nil {
				continue
			}
			runtime.KeepAlive(*g)
		}
		if s, p := g.LookUp(event.Topic, event.Partition); p != nil {
			runtime.KeepAlive(*p)
			if s != last {
				runtime.KeepAlive(*s)
				last = s
			}
		}
	}
}
