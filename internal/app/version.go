package app

import "runtime/debug"

// Version returns what the go command stamped into the binary, from the tag or commit that it built.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "devel"
	}
	return info.Main.Version
}
