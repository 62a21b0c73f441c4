package replica

import (
	"fmt"
	"strings"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/rulebook"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/rules"
)

// A simConfig is what the world's files say, apart from the receivers.
type simConfig struct {
	cluster     string
	ruleRenames int
	tier        int    // a label of every group
	owner       string // of every group; empty if there are no teams
}

func (c simConfig) engine() engine.Config {
	// A renamed rule takes a while to fire, as one with a "for" does.
	file := fmt.Sprintf("rules: [{alert: W%[1]d, expr: lag > 0, severity: warning, for: %[2]ds}, {alert: C%[1]d, expr: lag > 1, severity: critical, for: %[2]ds}]",
		c.ruleRenames, 4*min(c.ruleRenames, 1))
	ruleSet, _ := rules.Parse("sim.yaml", []byte(file), measure.Catalogue)
	labels := map[string]string{"tier": fmt.Sprint(c.tier)}
	if c.owner != "" {
		labels[alerting.TeamLabel] = c.owner
	}
	return engine.Config{Cluster: c.cluster, Rules: ruleSet, Overrides: []rulebook.Override{{Labels: labels}}}
}

// configure puts the world's config in force, as a start or a reload does.
func (p *simProcess) configure() {
	routing := policy.Routing{Teams: map[string]policy.TeamRouting{}}
	all := map[string]notifiers.Receiver{}
	for _, r := range p.receivers {
		if r.removed {
			continue
		}
		name := r.name + strings.Repeat("+", r.renames)
		all[name] = p.notifierOf(r)
		routing.Receivers = append(routing.Receivers, name)
		if team := policy.TeamOf(name); team != "" {
			routing.Teams[team] = policy.TeamRouting{Receivers: []string{name}}
		} else {
			routing.Always = append(routing.Always, name)
		}
	}
	config := p.config.engine()
	p.must(p.dispatcher.Configure(routing, all, func(e *engine.Engine) { e.Reload(config.Rules, config.Overrides) }))
}

// reload reaches one replica after another.
func (w *simWorld) reload(what string, edit func()) {
	w.act(what, edit)
	for _, m := range w.machines {
		m.process.configure()
		time.Sleep(pick(w.random, 0, 0, 3*time.Second))
	}
}

func (w *simWorld) edit(r *simReceiver) {
	switch c := &w.config; w.random.IntN(6) {
	case 0:
		w.reload("the rules are renamed", func() { c.ruleRenames++ })
	case 1:
		w.reload("the groups are relabelled", func() { c.tier++ })
	case 2:
		w.reload("the groups change owner", func() { c.owner = map[string]string{"red": "blue", "blue": "red"}[c.owner] })
	case 3:
		w.reload(r.name+" gets another secret", func() {
			r.secrets++
			r.movedAt = time.Now()
		})
	default:
		w.reload(r.name+" is renamed", func() { r.renames++ })
	}
}

// renameCluster restarts one replica after another, since a name does not reload.
func (w *simWorld) renameCluster() {
	w.act("the cluster is renamed", func() { w.config.cluster += "+" })
	for _, m := range w.machines {
		m.process.stop()
		w.change(m.process.kill)
		w.start(m)
		w.pass(10 * time.Second)
	}
}

// stormGroups are enough for a storm on each shard.
func stormGroups() (groups []string) {
	for i := range 11 * simShards {
		groups = append(groups, fmt.Sprintf("s%02d", i))
	}
	return groups
}

// raiseStorm needs a world without a fault, since it holds the messages to a time.
func (w *simWorld) raiseStorm() {
	time.Sleep(30 * time.Second) // for the replicas to share out the shards
	w.act("a storm begins", func() {
		for _, group := range stormGroups() {
			w.setLag(group, 2)
		}
	})
	time.Sleep(40 * time.Second)
	w.change(func() { w.setLag("a", 2) })
	time.Sleep(20 * time.Second)

	w.change(func() {
		for _, r := range w.receivers {
			switch {
			case policy.TeamOf(r.name) == "blue":
			case len(r.heard["a"]) == 0:
				w.fail("a", "%s has not been paged for a group that is no part of the storm", r.name)
			case r.hearsStorms && len(r.pages) != 2:
				w.fail("a", "%s has %d pages for one storm and one other group", r.name, len(r.pages))
			}
		}
	})
}
