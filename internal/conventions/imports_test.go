package conventions

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// anyReceiver stands for each folder of notifiers that is not listed by name.
const anyReceiver = "notifiers/*"

// layers lists every package, from the top down. A package may import only those in the rows below its own.
var layers = [][]string{
	{"cmd/lagwatch"},
	{"internal/app"},
	{"internal/app/audit", "internal/app/cure", "internal/app/client", "internal/app/recorder"},
	{"internal/config/team", "internal/app/option"},
	{"internal/api/web", "internal/config", "internal/config/reload", "rules/ruletest", "rules/backtest", "internal/app/demo"},
	{"notifiers/slack/slackapp", "notifiers/slack/slacktest"},
	{"notifiers/notifiertest"},
	{"internal/api/query"},
	{"internal/replica"},
	{"internal/dispatch"},
	{"internal/pipeline", "internal/storage/store"},
	{"internal/storage/timeline", "internal/storage/history"},
	{"notifiers/incident"},
	{anyReceiver, "notifiers/policy", "notifiers/outbox"},
	{"notifiers/webclient", "notifiers/silence"},
	{"notifiers/netguard"},
	{"notifiers"},
	{"internal/api/view"},
	{"engine"},
	{"engine/wording", "engine/memory"},
	{"engine/measure", "engine/fleet", "engine/rulebook", "engine/blindness"},
	{"engine/failure"},
	{"engine/model"},
	{"engine/diagnose/linking", "engine/alerting", "engine/capacity"},
	{"engine/diagnose"},
	{"engine/normal", "engine/objective", "offsets/recording", "offsets/scraped"},
	{"engine/topiclog", "engine/sim", "rules.d"},
	{"rules", "offsets", "engine/series"},
	{"offsets/groupslog"},
	{"internal/kafka", "internal/kafka/kerberos", "internal/kafka/keystore"},
	{"engine/framework", "internal/text/shell", "internal/text/properties", "internal/config/access", "internal/text/yamldoc", "notifiers/slack/plot"},
	{"internal/text/human", "internal/text/meter", "internal/text/input", "internal/dispatch/keylock", "internal/text/pattern", "internal/app/spool", "internal/storage/dayfile", "internal/kafka/kafkatest", "internal/conventions", "docs"},
}

// isWithoutIO reports whether a package must do no I/O and read no clock, so that a replay equals a live run.
func isWithoutIO(pkg string) bool {
	return strings.HasPrefix(pkg, "engine") || slices.Contains([]string{"internal/api/view", "notifiers/incident", "notifiers/policy", "notifiers/silence"}, pkg)
}

func eachImport(t *testing.T, visit func(file, imported string)) {
	eachFile(t, func(name string, _ *token.FileSet, file *ast.File) {
		if strings.HasSuffix(name, "_test.go") { // a test may assemble the layers above its own
			return
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			visit(name, imported)
		}
	})
}

func TestImportsRunOneWay(t *testing.T) {
	depths := map[string]int{}
	for i, layer := range layers {
		for _, pkg := range layer {
			depths[pkg] = i + 1
		}
	}
	depthOf := func(pkg string) int { return cmp.Or(depths[pkg], depths[path.Dir(pkg)+"/*"]) }
	eachImport(t, func(file, imported string) {
		pkg := path.Dir(file)
		target, isOurs := strings.CutPrefix(imported, "lagwatch/")
		switch {
		case depthOf(pkg) == 0:
			t.Fatalf("%s is in no layer; add it to this test and to docs/architecture.md", pkg)
		case isOurs && depthOf(target) <= depthOf(pkg):
			t.Errorf("%s imports %s, which is not below it", file, target)
		}
	})
}

func TestTheServerCannotReadARecordOrMoveAGroup(t *testing.T) {
	eachImport(t, func(file, imported string) {
		commands := []string{"cmd/lagwatch/peek.go", "cmd/lagwatch/skip.go", "cmd/lagwatch/target.go", "cmd/lagwatch/recordtext.go"}
		if imported == "lagwatch/internal/app/cure" && !slices.Contains(commands, file) {
			t.Errorf("%s imports %s, which is only for peek and skip", file, imported)
		}
	})
}

func TestJudgingDoesNoIOAndReadsNoClock(t *testing.T) {
	eachImport(t, func(file, imported string) {
		root, _, _ := strings.Cut(imported, "/")
		if isWithoutIO(path.Dir(file)) && slices.Contains([]string{"os", "net", "log", "syscall"}, root) {
			t.Errorf("%s imports %s", file, imported)
		}
	})
	eachFile(t, func(name string, positions *token.FileSet, file *ast.File) {
		if !isWithoutIO(path.Dir(name)) || strings.HasSuffix(name, "_test.go") {
			return
		}
		for node := range ast.Preorder(file) {
			selector, isSelector := node.(*ast.SelectorExpr)
			if isSelector && slices.Contains([]string{"time.Now", "time.Since", "time.Until"}, types.ExprString(selector)) {
				t.Errorf("%s reads the clock; use the step's time", positions.Position(node.Pos()))
			}
		}
	})
}
