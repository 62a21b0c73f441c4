package rules

import (
	"errors"
	"fmt"
	"math"
	"strings"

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
	source     string
	scope      Scope
	impossible bool  // no values of its signals could make it true
	signals    []int // catalogue indexes of the signals that it reads
	calls      []namedCall
	precheck   precheck

	patternCost int

	// If both programs return false, the condition is unknown. See threevalued.go.
	surelyTrue  *vm.Program
	surelyFalse *vm.Program
}

// String returns the expression as it was written.
func (c *Condition) String() string { return c.source }

var functionNames = []string{"abs", "known", "max", "min"}

// functions replace expr's built-in ones, whose min and max can drop an unknown (NaN) argument.
var functions = []expr.Option{
	expr.Function("abs", absFunction, new(func(float64) float64)),
	expr.Function("min", fold(func(a, b float64) float64 { return min(a, b) }), new(func(...float64) float64)),
	expr.Function("max", fold(func(a, b float64) float64 { return max(a, b) }), new(func(...float64) float64)),
	expr.Function("known", knownFunction, new(func(any) bool)),
}

func absFunction(args ...any) (any, error) { return math.Abs(args[0].(float64)), nil }

func knownFunction(args ...any) (any, error) {
	if n, isNumber := args[0].(float64); isNumber {
		return !math.IsNaN(n), nil
	}
	return args[0] != "", nil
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
	options := []expr.Option{expr.Env(env), expr.DisableAllBuiltins(), expr.MaxNodes(maxExprNodes)}
	for _, option := range append(options, functions...) {
		option(config)
	}
	for name := range config.Disabled {
		delete(config.Builtins, name)
	}
	return config
}

// inspect parses and checks an expression of any type. It returns a nil inspector if parsing failed.
//
// This package runs expr's stages one by one, because literals must be hidden from expr's lexer, and the tree
// must be rewritten before expr's checker sees it.
func inspect(source string, catalogue Catalogue, scope Scope) (*inspector, []mistake) {
	if len(source) > maxExprLength {
		return nil, []mistake{{0, fmt.Sprintf("the expression is longer than %d bytes; split the rule", maxExprLength)}}
	}

	masked, literals, mistakes := maskLiterals(source)
	if len(mistakes) > 0 {
		return nil, mistakes
	}
	tree, err := parser.ParseWithConfig(masked, newExprConfig(newEnv(catalogue)))
	if err != nil {
		return nil, []mistake{syntaxMistake(source, literals, err)}
	}

	in := &inspector{
		source:    source,
		root:      tree.Node,
		catalogue: catalogue,
		scope:     scope,
		literals:  literals,
		variables: map[ast.Node]ast.Node{},
		types:     map[ast.Node]valueType{},
	}
	in.typeOf(in.root)
	return in, in.mistakes
}

// ParseCondition compiles an expression that is not part of a rule file. Its error lists each mistake with its
// column and a hint.
func ParseCondition(source string, catalogue Catalogue, scope Scope) (*Condition, error) {
	c, mistakes := compile(source, catalogue, scope)
	errs := make([]error, len(mistakes))
	for i, m := range mistakes {
		errs[i] = fmt.Errorf("column %d: %s", m.offset+1, m.message)
	}
	return c, errors.Join(errs...)
}

func compile(source string, catalogue Catalogue, scope Scope) (*Condition, []mistake) {
	in, mistakes := inspect(source, catalogue, scope)
	if in == nil {
		return nil, mistakes
	}
	in.expect(in.root, kindCondition)
	if len(in.mistakes) > 0 {
		return nil, in.mistakes
	}

	impossible := !in.canBeTrue() // first, because compile rewrites the tree
	c, err := in.compile()
	if err != nil {
		return nil, []mistake{syntaxMistake(source, in.literals, err)}
	}
	c.impossible = impossible
	return c, nil
}

// compile rewrites the tree in place, so it can be called only once. If the expression is a number or text
// rather than a condition, the program surelyTrue returns its value.
func (in *inspector) compile() (*Condition, error) {
	isCondition := in.typeOf(in.root).kind == kindCondition
	env := newEnv(in.catalogue)
	for _, call := range in.calls {
		env[call.name] = 0.0
	}
	config := newExprConfig(env)

	ast.Walk(&in.root, patcher(in.variables))
	c := &Condition{
		source:   strings.TrimSpace(in.source),
		scope:    in.scope,
		signals:  in.signals,
		calls:    in.calls,
		precheck: in.catalogue.precheckOf(in.root),

		patternCost: in.patternCost,
	}

	program := func(want bool) (*vm.Program, error) {
		tree := &parser.Tree{Node: in.root, Source: file.NewSource(in.source)}
		if isCondition {
			tree.Node = in.surely(in.root, want)
		}
		if _, err := checker.Check(tree, config); err != nil {
			return nil, err
		}
		return compiler.Compile(tree, config)
	}
	var err error
	c.surelyTrue, err = program(true)
	if err != nil {
		return nil, err
	}
	c.surelyFalse, err = program(false)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// A patcher replaces each call with its variable, and makes every number a float64, so that no arithmetic can
// overflow or fail.
type patcher map[ast.Node]ast.Node

func (variables patcher) Visit(node *ast.Node) {
	if n, isInteger := (*node).(*ast.IntegerNode); isInteger {
		ast.Patch(node, &ast.FloatNode{Value: float64(n.Value)})
	} else if variable := variables[*node]; variable != nil {
		ast.Patch(node, variable)
	}
}
