// Package option has what the options of all commands share: a secret, and the error for a wrong option.
package option

import "fmt"

// An Error says that the flags or arguments are wrong. The command line then points to --help, and exits with 2.
type Error struct{ error }

// Errorf formats an Error.
func Errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }
