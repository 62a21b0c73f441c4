package rules

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

const (
	maxExprLength = 4096 // bytes
	maxExprNodes  = 500
)

// A Condition is a compiled expression. An [Evaluator] runs it.
type Condition struct {
	source      string
	scope       Scope
	impossible  bool // no values of its signals could make it true
	signals     []int
	calls       []namedCall
	gate        gate // may be nil
	surelyTrue  *vm.Program
	surelyFalse *vm.Program
}

// String gives the expression as it was written.
func (c *Condition) String() string { return c.source }

var functionNames = []string{"abs", "known", "max", "min"}

// functions stand in for expr's own, whose min and max can drop an unknown value.
var functions = []expr.Option{
	expr.Function("abs", func(args ...any) (any, error) { return math.Abs(args[0].(float64)), nil }, new(func(float64) float64)),
	expr.Function("min", fold(func(a, b float64) float64 { return min(a, b) }), new(func(...float64) float64)),
	expr.Function("max", fold(func(a, b float64) float64 { return max(a, b) }), new(func(...float64) float64)),
	expr.Function("known", func(args ...any) (any, error) {
		if n, isNumber := args[0].(float64); isNumber {
			return !math.IsNaN(n), nil
		}
		return args[0] != "", nil
	}, new(func(any) bool)),
}

func fold(f func(a, b float64) float64) func(...any) (any, error) {
	return func(args ...any) (any, error) {
		result := args[0].(float64)
		for _, arg := range args[1:] {
			result = f(result, arg.(float64))
		}
		return result, nil
	}
}

func newExprConfig(env map[string]any) *conf.Config {
	config := conf.CreateNew()
	for _, option := range append([]expr.Option{expr.Env(env), expr.DisableAllBuiltins(), expr.MaxNodes(maxExprNodes)}, functions...) {
		option(config)
	}
	for name := range config.Disabled {
		delete(config.Builtins, name)
	}
	return config
}

// inspect parses and checks an expression of any kind. It drives expr's stages itself, since
// literals must be hidden from its lexer and the tree must be rewritten before its checker sees it.
func inspect(source string, catalogue Catalogue, scope Scope) (*inspector, []fault) {
	if len(source) > maxExprLength {
		return nil, []fault{{0, fmt.Sprintf("the expression is longer than %d bytes; split the rule", maxExprLength)}}
	}
	masked, literals, faults := maskLiterals(source)
	if len(faults) > 0 {
		return nil, faults
	}
	tree, err := parser.ParseWithConfig(masked, newExprConfig(newEnv(catalogue)))
	if err != nil {
		return nil, []fault{syntaxFault(source, literals, err)}
	}
	in := &inspector{
		source: source, root: tree.Node, catalogue: catalogue, scope: scope, literals: literals,
		shapes: map[ast.Node]shape{}, variables: map[ast.Node]ast.Node{},
	}
	in.shapeOf(in.root)
	return in, in.faults
}

// ParseCondition compiles an expression on its own. Its error gives each mistake's column and cure.
func ParseCondition(source string, catalogue Catalogue, scope Scope) (*Condition, error) {
	c, faults := compile(source, catalogue, scope)
	errs := make([]error, len(faults))
	for i, f := range faults {
		errs[i] = fmt.Errorf("column %d: %s", f.offset+1, f.message)
	}
	return c, errors.Join(errs...)
}

func compile(source string, catalogue Catalogue, scope Scope) (*Condition, []fault) {
	in, faults := inspect(source, catalogue, scope)
	if in == nil {
		return nil, faults
	}
	in.expect(in.root, truth)
	if len(in.faults) > 0 {
		return nil, in.faults
	}
	impossible := !in.canBeTrue()
	c, err := in.compile()
	if err != nil {
		return nil, []fault{syntaxFault(source, in.literals, err)}
	}
	c.impossible = impossible
	return c, nil
}

// compile uses the tree up. Of an expression that is not a condition, surelyTrue gives the value.
func (in *inspector) compile() (*Condition, error) {
	c := &Condition{source: strings.TrimSpace(in.source), scope: in.scope, signals: in.signals, calls: in.calls}
	isCondition, env := in.shapeOf(in.root).kind == truth, newEnv(in.catalogue)
	for _, call := range in.calls {
		env[call.name] = 0.0
	}
	config := newExprConfig(env)
	ast.Walk(&in.root, lowering(in.variables))
	c.gate = in.catalogue.gateOf(in.root)
	for want, program := range map[bool]**vm.Program{true: &c.surelyTrue, false: &c.surelyFalse} {
		tree := &parser.Tree{Node: in.root, Source: file.NewSource(in.source)}
		if isCondition {
			tree.Node = in.surely(in.root, want)
		}
		_, err := checker.Check(tree, config)
		if err == nil {
			*program, err = compiler.Compile(tree, config)
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

// lowering replaces calls with their variables, and makes every number a float64, so that
// no arithmetic can wrap or fail.
type lowering map[ast.Node]ast.Node

func (variables lowering) Visit(node *ast.Node) {
	if n, isInteger := (*node).(*ast.IntegerNode); isInteger {
		ast.Patch(node, &ast.FloatNode{Value: float64(n.Value)})
	} else if variable := variables[*node]; variable != nil {
		ast.Patch(node, variable)
	}
}

// slips are the usual causes of a syntax error, by what the expression then contains.
var slips = []struct {
	pattern *regexp.Regexp
	cure    string
}{
	{regexp.MustCompile(`\b(AND|OR|NOT|IN)\b`), "write and, or, not and in in lower case"},
	{regexp.MustCompile(`=>|=<`), "write >= or <="},
	{regexp.MustCompile(`[^=!<>]=[^=]`), "compare with =="},
	{regexp.MustCompile(`\d\s*%`), "write a share as a number, such as 0.5"},
	{regexp.MustCompile(`\d\s+(ms|s|m|h|d|k|M|sec\w*|min\w*|hours?)\b`), "write a number and its unit as one word, such as 5m"},
	{regexp.MustCompile(`\d,\d{3}`), "write large numbers without commas, as in 100000 or 100k"},
	{regexp.MustCompile(`[“”‘’]`), `use straight quotes (")`},
	{regexp.MustCompile(`[^&]&[^&]|[^|]\|[^|]`), "join conditions with && or ||"},
}

func syntaxFault(source string, literals map[int]literal, err error) fault {
	f := fault{message: err.Error()}
	var located *file.Error
	if errors.As(err, &located) {
		f = fault{min(located.From, utf8.RuneCountInString(source)), located.Message}
	}
	if l, masked := literals[f.offset]; masked && strings.HasPrefix(f.message, "unexpected token Number") {
		f.message = "unexpected " + l.text
	}
	if strings.Contains(f.message, "maximum allowed nodes") {
		return fault{0, fmt.Sprintf("the expression has more than %d parts; split the rule", maxExprNodes)}
	}
	cure := "an expression looks like: lag_time > 1m && lag > 1k"
	for _, slip := range slips {
		if slip.pattern.MatchString(source) {
			cure = slip.cure
			break
		}
	}
	f.message += "; " + cure
	return f
}
