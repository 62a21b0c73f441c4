package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/text/pattern"
	"lagwatch/internal/text/yamldoc"
)

const (
	maxRules      = 1000 // over all files
	maxEntries    = 32   // labels, or annotations, of one rule
	maxLabelValue = 256  // bytes
	maxWait       = 30 * 24 * time.Hour
)

var (
	// scopeLabels are the labels that lagwatch puts on an alert of each scope.
	scopeLabels = map[Scope][]string{
		Group:     {"alertname", "severity", "cluster", "group"},
		Topic:     {"alertname", "severity", "cluster", "group", "topic"},
		Partition: {"alertname", "severity", "cluster", "group", "topic", "partition"},
		Log:       {"alertname", "severity", "cluster", "topic"},
	}
	// reservedAnnotations are set by lagwatch. They hold the diagnosis, which all of a group's alerts share.
	reservedAnnotations = []string{
		"cause", "topics", "partitions", "hosts", "client_ids", "lagging_topics", "broker", "transactional_id",
		"resolution",
	}

	ruleName  = regexp.MustCompile(`^[\pL_][\pL\d_.:-]*$`)
	labelName = regexp.MustCompile(`^[A-Za-z_]\w{0,127}$`)
)

// blindAlert is the name of lagwatch's own alert for a cluster that it cannot read. No rule may take that name.
const blindAlert = "LagwatchBlind"

// Parse reads one rule file. Its error lists every mistake, each with its position as name:line:column and a
// hint on how to fix it.
func Parse(name string, data []byte, catalogue Catalogue) ([]*Rule, error) {
	f := &ruleFile{Document: yamldoc.Document{Name: name}, catalogue: catalogue}
	var rules []*Rule
	for _, root := range f.Roots(data) {
		for _, n := range f.ruleNodes(root) {
			if len(rules) == maxRules {
				return nil, f.Problem(f.At(n), "%v", errTooManyRules)
			}
			if !f.Full() {
				rules = append(rules, f.rule(n))
			}
		}
	}

	if err := errors.Join(f.Err(), checkNames(rules)); err != nil {
		return nil, err
	}
	return rules, nil
}

var errTooManyRules = fmt.Errorf("more than %d rules; let one rule cover many groups with match", maxRules)

// checkNames reports the first rule name that is used twice.
func checkNames(rules []*Rule) error {
	first := map[string]*Rule{}
	for _, r := range rules {
		if other := first[r.Name]; other != nil && r.Name != "" {
			return &yamldoc.Problem{
				Position: r.origin,
				Message:  fmt.Sprintf("rule %s is also defined at %s; rename one", r.Name, other.origin),
			}
		}
		first[r.Name] = r
	}
	return nil
}

// A ruleFile turns YAML nodes into rules. Its methods record a mistake in the Document and carry on, so that
// one run reports them all. They take a nil node for a key that is absent.
type ruleFile struct {
	yamldoc.Document
	catalogue Catalogue
}

func (f *ruleFile) ruleNodes(root *yaml.Node) []*yaml.Node {
	if !yamldoc.IsNull(root) && root.Kind != yaml.MappingNode {
		f.Fail(root, `a rule file starts with the line "rules:", above a list of rules`)
		return nil
	}
	if f.rejectOtherFileType(root) {
		return nil
	}

	list := f.Fields(root, "a rule file", "rules")["rules"]
	if list == nil {
		return nil
	}
	if list.Kind != yaml.SequenceNode {
		f.Fail(list, `rules must be a list; start each rule with "- alert: NAME"`)
		return nil
	}
	return list.Content
}

// rejectOtherFileType recognises the files that are most often given as rules by mistake. For such a file it
// records a mistake that says what the file is, and returns true.
func (f *ruleFile) rejectOtherFileType(root *yaml.Node) bool {
	if yamldoc.IsNull(root) {
		return false
	}
	for i := 0; i < len(root.Content); i += 2 {
		key, value := root.Content[i], root.Content[i+1]
		if key.Value == "groups" && listsNames(value) {
			f.Fail(key, "this is a team's file; put it in a folder that the config names under teams")
			return true
		}
		switch key.Value {
		case "groups", "apiVersion":
			f.Fail(key, `this is a Prometheus rule file. lagwatch's have "rules:" at the top, with no groups; `+
				`severity beside expr, not among the labels; signals such as "behind > 1m" in place of PromQL; `+
				`and {{ .group }} in place of {{ $labels.group }}. "lagwatch signals" lists the signals`)
		case "tests", "rule_files":
			f.Fail(key, `this is a rule test; end its name in _test.yaml, and run it with "lagwatch test"`)
		case "clusters", "receivers", "routes":
			f.Fail(key, "this is a config file; give it with --config, and keep it out of folders of rules")
		default:
			continue
		}
		return true
	}
	return false
}

func (f *ruleFile) rule(n *yaml.Node) *Rule {
	defer func() { f.Context = "" }()
	r := &Rule{Scope: Group, Severity: Warning, origin: f.At(n)}

	before := f.Mistakes()
	fields := f.Fields(n, "a rule", keysOf[ruleKeys]()...)
	for _, key := range []string{"alert", "expr"} {
		if fields[key] == nil && f.Mistakes() == before { // a misspelt key is one mistake, not two
			f.Fail(n, "a rule needs a value for %q", key)
		}
	}

	r.Name = f.ruleName(fields["alert"])
	if r.Name != "" {
		f.Context = "rule " + r.Name + ": "
	}
	if i := f.choice(fields["severity"], "severity", severityNames[1:]); i >= 0 {
		r.Severity = Severity(i + 1)
	}
	r.For = f.duration(fields["for"], "for")
	r.KeepFiringFor = f.duration(fields["keep_firing_for"], "keep_firing_for")
	r.Family, _ = f.value(fields["family"], "family")
	r.Labels = f.labels(fields["labels"])

	if i := f.choice(fields["scope"], "scope", scopeNames); i >= 0 {
		r.Scope = Scope(i)
	} else if fields["scope"] != nil {
		return r // the remaining keys cannot be checked without a valid scope
	}

	r.match = f.selector(fields["match"], "match", r.Scope)
	if r.Scope == Log && r.match.topic == nil && f.Mistakes() == before {
		f.Fail(fields["scope"], `"scope: log" polls each topic that it matches, so say which, as in match: {topic: ".*-dlq"}`)
	}
	r.exclude = f.selector(fields["exclude"], "exclude", r.Scope)
	r.Expr = f.condition(fields["expr"], "expr", r.Scope)
	r.Clear = f.condition(fields["clear"], "clear", r.Scope)
	r.windows = windowsOf(r.Expr, r.Clear)
	r.annotations = f.annotations(fields["annotations"], r)
	r.warnings = f.warningsFor(r, fields)
	return r
}

// value reads a scalar that may be absent.
func (f *ruleFile) value(n *yaml.Node, key string) (string, bool) {
	if n == nil {
		return "", false
	}
	return f.Scalar(n, key)
}

func (f *ruleFile) ruleName(n *yaml.Node) string {
	switch name, ok := f.value(n, "alert"); {
	case !ok:
	case name == blindAlert:
		f.Fail(n, "%s is lagwatch's own alert; choose another name", name)
	case !ruleName.MatchString(name) || len([]rune(name)) > 128:
		f.Fail(n, "%.60q cannot name a rule; use up to 128 letters, digits and _ . : - as in PaymentsBehind", name)
	default:
		return name
	}
	return ""
}

// choice returns the index of n's value among choices, or -1.
func (f *ruleFile) choice(n *yaml.Node, key string, choices []string) int {
	value, ok := f.value(n, key)
	i := slices.Index(choices, strings.ToLower(strings.TrimSpace(value)))
	if ok && i < 0 {
		f.Fail(n, "unknown %s %.60q; %s", key, value, yamldoc.Suggest(value, choices))
	}
	return i
}

func (f *ruleFile) duration(n *yaml.Node, key string) time.Duration {
	value, ok := f.value(n, key)
	if !ok || value == "0" {
		return 0
	}
	l, ok := parseLiteral(value)
	if !ok || !l.duration || l.value > maxWait.Seconds() {
		f.Fail(n, "%s is %.60q; write a time of at most 30d with its unit, such as 30s, 5m or 1h30m", key, value)
		return 0
	}
	return time.Duration(l.value * float64(time.Second)).Round(time.Millisecond)
}

func (f *ruleFile) selector(n *yaml.Node, what string, scope Scope) selector {
	fields := f.Fields(n, what, keysOf[selectorKeys]()...)
	if fields["topic"] != nil && scope == Group {
		f.Fail(fields["topic"], `%s.topic needs a rule with a topic; write "scope: topic" or "scope: partition"`, what)
	}
	if fields["group"] != nil && scope == Log {
		f.Fail(fields["group"], `a log has no group; remove %s.group, or write "scope: topic"`, what)
	}
	return selector{
		cluster: f.pattern(fields["cluster"]),
		group:   f.pattern(fields["group"]),
		topic:   f.pattern(fields["topic"]),
	}
}

func (f *ruleFile) pattern(n *yaml.Node) *regexp.Regexp {
	if n != nil && n.Kind == yaml.SequenceNode {
		f.Fail(n, `a pattern is one value; write several names as "orders|payments"`)
		return nil
	}
	source, ok := f.value(n, "a pattern")
	if !ok || !f.MayCompile() {
		return nil
	}
	if len(source) > maxExprLength {
		f.Fail(n, "the pattern is longer than %d bytes; split the rule", maxExprLength)
		return nil
	}

	re, cost, err := pattern.Whole(source)
	if err != nil {
		f.Fail(n, "%v", err)
	}
	f.SpendOnPatterns(n, cost)
	return re
}

func (f *ruleFile) condition(n *yaml.Node, key string, scope Scope) *Condition {
	source, ok := f.value(n, key)
	if !ok || !f.MayCompile() {
		return nil
	}
	c, mistakes := compile(source, f.catalogue, scope)
	f.failIn(n, mistakes)
	if c != nil {
		f.SpendOnPatterns(n, c.patternCost)
	}
	return c
}

// allowedEntries returns the labels or annotations that have an allowed name and a value.
func (f *ruleFile) allowedEntries(n *yaml.Node, what string, reserved []string) []yamldoc.Entry {
	entries := f.Entries(n, what)
	if len(entries) > maxEntries {
		f.Fail(n, "more than %d %s; remove some", maxEntries, what)
		return nil
	}

	var allowed []yamldoc.Entry
	for _, e := range entries {
		switch name := e.Key.Value; {
		case name == "severity" && slices.Contains(reserved, name):
			f.Fail(e.Key, `severity is a key of the rule; move it beside "expr"`)
		case slices.Contains(reserved, name):
			f.Fail(e.Key, "lagwatch sets %q itself; choose another name", name)
		case !labelName.MatchString(name):
			f.Fail(e.Key, "%.60q cannot be among %s; use up to 128 letters, digits and _", name, what)
		case !yamldoc.IsNull(e.Value):
			allowed = append(allowed, e)
		}
	}
	return allowed
}

var templateAction = regexp.MustCompile(`\{\{.*\}\}`)

func (f *ruleFile) labels(n *yaml.Node) map[string]string {
	labels := map[string]string{}
	for _, e := range f.allowedEntries(n, "labels", scopeLabels[Partition]) {
		switch value, ok := f.Scalar(e.Value, "a label"); {
		case !ok || value == "":
		case len(value) > maxLabelValue:
			f.Fail(e.Value, "the label is longer than %d bytes; make it an annotation", maxLabelValue)
		case templateAction.MatchString(value):
			f.Fail(e.Value, "labels are literal, because they are an alert's identity; make it an annotation")
		default:
			labels[e.Key.Value] = value
		}
	}
	return labels
}

func (f *ruleFile) annotations(n *yaml.Node, r *Rule) map[string]*annotation {
	annotations := map[string]*annotation{}
	for _, e := range f.allowedEntries(n, "annotations", reservedAnnotations) {
		source, ok := f.Scalar(e.Value, "an annotation")
		if !ok || source == "" {
			continue
		}
		a, mistakes := r.parseAnnotation(e.Key.Value, source, f.catalogue)
		if len(mistakes) == 0 {
			mistakes = r.testRender(a, f.catalogue)
		}
		f.failIn(e.Value, mistakes)
		annotations[e.Key.Value] = a
	}
	return annotations
}

// failIn records mistakes that lie inside a scalar, each at its own line and column.
func (f *ruleFile) failIn(n *yaml.Node, mistakes []mistake) {
	for _, m := range mistakes {
		if !f.Full() {
			f.FailAt(f.Locate(n, m.offset), "%s", m.message)
		}
	}
}

// ValidLabel reports whether a user may give a label this name: it is well formed, and lagwatch does not set it.
func ValidLabel(name string) bool {
	return labelName.MatchString(name) && !slices.Contains(scopeLabels[Partition], name)
}

// ValidAnnotation reports whether a rule or an override may give an annotation this name.
func ValidAnnotation(name string) bool {
	return labelName.MatchString(name) && !slices.Contains(reservedAnnotations, name)
}
