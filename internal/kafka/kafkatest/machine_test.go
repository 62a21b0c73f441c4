package kafkatest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestThisMachine says which tools are lacking, and so which tests of all packages are skipped.
func TestThisMachine(t *testing.T) {
	// go test keeps a result until a folder that the test has entered changes, and each run changes this one.
	// So this test is run every time, even when the packages that skip are cached.
	t.Chdir(os.TempDir())

	var lacking []string
	for _, tool := range tools {
		if testing.Short() && !tool.quick {
			continue
		}
		if _, err := tool.find(); err != nil {
			lacking = append(lacking, fmt.Sprintf("    %s: %v\n", tool.name, err))
			if allAreRequired() && !tool.optional {
				t.Errorf("%s=1, but this machine lacks %s", requireAll, tool.name)
			}
		}
	}
	if len(lacking) == 0 {
		return
	}
	notice := "SKIPPED, in all packages: the tests that need\n" + strings.Join(lacking, "") +
		"go test -v names each test. After you install a tool, give -count=1. With " + requireAll + "=1 such tests fail.\n"
	if testing.Verbose() || !tellUser(notice) {
		t.Log(notice)
	}
}

// tellUser gets a text past go test, which hides the output of a package that passes.
func tellUser(text string) bool {
	for _, path := range []string{goCommandsStderr(), "/dev/tty"} {
		if out, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			defer out.Close()
			_, err = out.WriteString(text)
			return err == nil
		}
	}
	return false
}

// goCommandsStderr gives the path of the terminal or the pipe, such as a CI job's log, to which go test writes its errors.
// It is empty off Linux, and for a plain file, in which the two writers would overwrite each other.
func goCommandsStderr() string {
	parent := fmt.Sprint("/proc/", os.Getppid())
	program, _ := os.Readlink(parent + "/exe")
	info, err := os.Stat(parent + "/fd/2")
	if filepath.Base(program) != "go" || err != nil || info.Mode().IsRegular() {
		return ""
	}
	return parent + "/fd/2"
}
