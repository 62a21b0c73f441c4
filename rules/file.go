package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/yamldoc"
)

const (
	maxRules      = 1000 // in all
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
	}
	// reservedAnnotations hold the diagnosis, on which all of a group's alerts agree.
	reservedAnnotations = []string{"cause", "topics", "partitions", "hosts", "client_ids", "lagging_topics", "broker", "transactional_id", "resolution"}

	ruleName  = regexp.MustCompile(`^[\pL_][\pL\d_.:-]*$`)
	labelName = regexp.MustCompile(`^[A-Za-z_]\w{0,127}$`)
)

// blindAlert is the name of the alert that says lagwatch itself cannot see.
const blindAlert = "LagwatchBlind"

// Parse reads one rule file. name is used in errors, which list every mistake as
// name:line:column, with its cure.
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

func checkNames(rules []*Rule) error {
	first := map[string]*Rule{}
	for _, r := range rules {
		if other := first[r.Name]; other != nil && r.Name != "" {
			return &yamldoc.Problem{Position: r.origin, Message: fmt.Sprintf("rule %s is also defined at %s; rename one", r.Name, other.origin)}
		}
		first[r.Name] = r
	}
	return nil
}

type ruleFile struct {
	yamldoc.Document
	catalogue Catalogue
}

func (f *ruleFile) ruleNodes(root *yaml.Node) []*yaml.Node {
	if !yamldoc.IsNull(root) && root.Kind != yaml.MappingNode {
		f.Fail(root, `a rule file starts with the line "rules:", above a list of rules`)
		return nil
	}
	if f.isOfAnotherKind(root) {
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
	r.For, r.KeepFiringFor = f.duration(fields["for"], "for"), f.duration(fields["keep_firing_for"], "keep_firing_for")
	r.Labels = f.labels(fields["labels"])
	if i := f.choice(fields["scope"], "scope", scopeNames); i >= 0 {
		r.Scope = Scope(i)
	} else if fields["scope"] != nil {
		return r // what follows depends on the scope
	}
	r.match, r.exclude = f.selector(fields["match"], "match", r.Scope), f.selector(fields["exclude"], "exclude", r.Scope)
	r.Expr, r.Clear = f.condition(fields["expr"], "expr", r.Scope), f.condition(fields["clear"], "clear", r.Scope)
	r.windows = windowsOf(r.Expr, r.Clear)
	r.annotations = f.annotations(fields["annotations"], r)
	r.warnings = f.doubts(r, fields)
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

// choice gives the index of a value among choices, or -1.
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
	return selector{f.pattern(fields["cluster"]), f.pattern(fields["group"]), f.pattern(fields["topic"])}
}

func (f *ruleFile) pattern(n *yaml.Node) *regexp.Regexp {
	if n != nil && n.Kind == yaml.SequenceNode {
		f.Fail(n, `a pattern is one value; write several names as "orders|payments"`)
		return nil
	}
	source, ok := f.value(n, "a pattern")
	if !ok {
		return nil
	}
	if len(source) > maxExprLength {
		f.Fail(n, "the pattern is longer than %d bytes; split the rule", maxExprLength)
		return nil
	}
	// Alone first, since "a)|(b" would escape the anchors.
	pattern, err := regexp.Compile(source)
	if err == nil {
		pattern, err = regexp.Compile(`^(?s:` + source + `)$`)
	}
	if err != nil {
		f.Fail(n, `%v; a pattern is a regular expression, such as "order-.*"`, err)
	}
	return pattern
}

func (f *ruleFile) condition(n *yaml.Node, key string, scope Scope) *Condition {
	source, ok := f.value(n, key)
	if !ok {
		return nil
	}
	c, faults := compile(source, f.catalogue, scope)
	f.failIn(n, faults)
	return c
}

// named gives the entries of labels or annotations whose names are allowed.
func (f *ruleFile) named(n *yaml.Node, what string, reserved []string) []yamldoc.Entry {
	entries := f.Entries(n, what)
	if len(entries) > maxEntries {
		f.Fail(n, "more than %d %s; remove some", maxEntries, what)
		return nil
	}
	return slices.DeleteFunc(entries, func(e yamldoc.Entry) bool {
		switch name := e.Key.Value; {
		case name == "severity" && slices.Contains(reserved, name):
			f.Fail(e.Key, `severity is a key of the rule; move it beside "expr"`)
		case slices.Contains(reserved, name):
			f.Fail(e.Key, "lagwatch sets %q itself; choose another name", name)
		case !labelName.MatchString(name):
			f.Fail(e.Key, "%.60q cannot be among %s; use up to 128 letters, digits and _", name, what)
		default:
			return yamldoc.IsNull(e.Value)
		}
		return true
	})
}

var templateAction = regexp.MustCompile(`\{\{.*\}\}`)

func (f *ruleFile) labels(n *yaml.Node) map[string]string {
	labels := map[string]string{}
	for _, e := range f.named(n, "labels", scopeLabels[Partition]) {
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
	for _, e := range f.named(n, "annotations", reservedAnnotations) {
		if source, ok := f.Scalar(e.Value, "an annotation"); ok && source != "" {
			a, faults := r.parseAnnotation(e.Key.Value, source, f.catalogue)
			if len(faults) == 0 {
				faults = r.try(a, f.catalogue)
			}
			f.failIn(e.Value, faults)
			annotations[e.Key.Value] = a
		}
	}
	return annotations
}

// failIn reports faults inside a scalar.
func (f *ruleFile) failIn(n *yaml.Node, faults []fault) {
	for _, fault := range faults {
		if !f.Full() {
			f.FailAt(f.Locate(n, fault.offset), "%s", fault.message)
		}
	}
}

// ValidLabel reports whether a name can be given to a label of one's own.
func ValidLabel(name string) bool {
	return labelName.MatchString(name) && !slices.Contains(scopeLabels[Partition], name)
}
