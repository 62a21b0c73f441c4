// Package app assembles lagwatch's parts, and does the work of each command.
//
// The command line fills in option structs, calls this package and prints the results. Nothing here parses a flag
// or handles a signal, so a test can start a whole process in the same way.
//
//   - [Process] is "lagwatch run". It watches the clusters, keeps state, reloads files and serves HTTP.
//   - [Demo] is the same, with a recording in place of a cluster.
//   - [Record] writes a recording, and a [Player] replays one.
//   - [Inspect] loads clusters for "lagwatch status".
//   - [Check] and [RunRuleTests] read files and dial nothing.
//
// Each option struct says how it combines with the config file. An option that is set always wins.
package app
