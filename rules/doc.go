// Package rules loads alerting rules from YAML files, checks them, and evaluates their expressions.
//
// A rule's expression, such as "lag_time > 1m && lag > 1k", reads named values called signals. This package
// defines no signals itself. The caller lists them in a [Catalogue], loads rules against it with [Load] or
// [Parse], and has an [Evaluator] run each [Condition] on a [Subject], which supplies the values. A signal can
// be unknown, so the result is true, false or unknown.
//
// Expressions are a subset of the expr language (https://expr-lang.org). Compiling one takes these steps:
//
//  1. Hide literals such as 5m and 1k, which expr cannot read, and parse the rest (literals.go, syntax.go).
//  2. Check names, operators and units (check.go, call.go, units.go).
//  3. Work out whether the expression can ever be true, in order to warn if not (satisfiable.go).
//  4. Compile one program for "surely true" and one for "surely false" (threevalued.go), and a fast test of
//     the plain terms (precheck.go).
package rules
