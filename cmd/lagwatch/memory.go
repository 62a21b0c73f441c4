package main

import (
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// The model is nearly all of the heap and makes little garbage, so Go's usual 100% of headroom would only be idle memory.
const gcPercent = 20

// limitMemory keeps the heap under a container's limit. GOGC and GOMEMLIMIT take precedence.
func limitMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	_, _ = memlimit.Set() // it fails where there are no cgroups, and so no limit
}
