package app

import "fmt"

// A UsageError says that the flags or arguments are wrong. The command line then points to --help, and exits with 2.
type UsageError struct{ error }

// UsageErrorf formats a UsageError.
func UsageErrorf(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

var errOneClusterOnly = UsageErrorf("a recording holds one cluster; choose it with --cluster")
