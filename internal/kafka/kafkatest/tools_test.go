package kafkatest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestMain lets the test binary stand in for other programs, so that these tests need no shell.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "java":
		fmt.Printf("openjdk version %q\n", os.Getenv("JAVA_SAYS"))
	case "mvn":
		_, _ = os.MkdirTemp(os.Getenv("MAVEN_RUNS"), "") // the test counts these
		fmt.Println("[ERROR] Connection refused")
		os.Exit(1)
	default:
		m.Run()
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// install gives the test a machine with an empty cache, and with stand-ins for only some programs.
func install(t *testing.T, programs ...string) {
	self, err := os.Executable()
	must(t, err)
	dir := t.TempDir()
	for _, name := range programs {
		must(t, os.Symlink(self, filepath.Join(dir, name)))
	}
	t.Setenv("PATH", dir)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("MAVEN_RUNS", t.TempDir())
	t.Setenv("JAVA_SAYS", "17.0.15")
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	t.Setenv(requireAll, "")
}

// An outcome notes how a test would have ended.
type outcome struct {
	testing.TB
	text string
}

func (o *outcome) Skipf(format string, args ...any) { o.text = "skip: " + fmt.Sprintf(format, args...) }
func (o *outcome) Fatalf(format string, args ...any) {
	o.text = "fail: " + fmt.Sprintf(format, args...)
}

func TestOnlyOurOwnVariableTurnsASkipIntoAFailure(t *testing.T) {
	absent := Tool{name: "Hammer", find: func() (string, error) { return "", errors.New("it is lost") }}
	optional := absent
	optional.optional = true
	present := Tool{name: "Saw", find: func() (string, error) { return "/bin/saw", nil }}
	const skipped = "skip: skipped: this test needs Hammer: it is lost"

	t.Setenv("CI", "true")
	for _, test := range []struct {
		all        string
		tool       Tool
		path, want string
	}{
		{"", absent, "", skipped},
		{"0", absent, "", skipped},
		{"1", absent, "", "fail: LAGWATCH_TEST_ALL=1, and this test needs Hammer: it is lost"},
		{"1", optional, "", skipped},
		{"1", present, "/bin/saw", ""},
	} {
		t.Setenv(requireAll, test.all)
		got := outcome{TB: t}
		if path := need(&got, test.tool); path != test.path || got.text != test.want {
			t.Errorf("%+v: got %q and %q", test, path, got.text)
		}
	}
	for _, tool := range tools {
		if tool.optional != (tool.name == "kube-apiserver") {
			t.Errorf("%s is optional: %t", tool.name, tool.optional)
		}
	}
}

func wantLack(t *testing.T, find finder, why string) {
	t.Helper()
	if _, err := find(); err == nil || !strings.Contains(err.Error(), why) {
		t.Errorf("want %q, got %v", why, err)
	}
}

func TestAProgramThatIsUnusableCountsAsLacking(t *testing.T) {
	install(t, "java", "mvn")
	wantLack(t, saying("", "helm"), "helm is not on PATH")
	wantLack(t, saying("", "mvn"), "does not run here")
	wantLack(t, every(program("java"), program("etcd"), program("mvn")), "etcd is not on PATH")
	wantLack(t, either(program("a"), program("b")), "a is not on PATH")
	if path, err := either(program("a"), program("java"))(); err != nil || filepath.Base(path) != "java" {
		t.Errorf("the second choice is %q, %v", path, err)
	}
	for _, version := range []string{"1.8.0_452", "11.0.27"} {
		t.Setenv("JAVA_SAYS", version)
		wantLack(t, findKafka, "not a version or build that will do")
	}
}

func TestMavenIsNeededOnlyUntilTheJarsAreThere(t *testing.T) {
	install(t, "java")
	wantLack(t, findKafka, "mvn is not on PATH")
	jars := jarsFolder(t)
	must(t, os.MkdirAll(jars, 0o750))
	if classpath, err := findKafka(); err != nil || !strings.HasSuffix(classpath, filepath.Join(jars, "*")) {
		t.Errorf("the classpath is %q, %v", classpath, err)
	}
}

func jarsFolder(t *testing.T) string {
	cache, err := os.UserCacheDir()
	must(t, err)
	return filepath.Join(cache, "lagwatch", "kafka-"+Release())
}

func TestADownloadThatFailsIsTriedOnce(t *testing.T) {
	install(t, "java", "mvn")
	wantRuns := func(want int, when string) {
		t.Helper()
		wantLack(t, findKafka, "Connection refused")
		if runs, _ := os.ReadDir(os.Getenv("MAVEN_RUNS")); len(runs) != want {
			t.Errorf("%s, Maven has run %d times", when, len(runs))
		}
	}
	wantRuns(1, "in the first package")
	wantRuns(1, "in the next package")

	longAgo := time.Now().Add(-retryAfter - time.Minute)
	must(t, os.Chtimes(jarsFolder(t)+".failed", longAgo, longAgo))
	wantRuns(2, "an hour later")
	t.Setenv(requireAll, "1")
	wantRuns(3, "when all tests are required")
}
