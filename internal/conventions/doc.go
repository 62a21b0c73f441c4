// Package conventions has no code. Its tests hold the whole project to the rules in docs/architecture.md that
// no linter checks: the order of imports, and one action to a line.
package conventions
