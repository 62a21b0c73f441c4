package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/offsets"
)

const longestPast = 7 * 24 * time.Hour

func recordCommand() *cobra.Command {
	var (
		clusters      clusterFlags
		file          configFlag
		out           string
		since, length time.Duration
	)
	cmd := &cobra.Command{
		Use:     "record --brokers HOST:PORT --out FILE",
		Short:   "Write what a cluster does to a recording",
		Long:    "Write a cluster's commits, members and watermarks to a recording, for \"lagwatch replay\". It holds no record's key or value.",
		Example: "  lagwatch record --brokers kafka-1:9092 --out monday.jsonl.gz --for 10m",
		Args:    cobra.NoArgs,
	}
	clusters.register(cmd)
	file.register(cmd)
	cmd.Flags().StringVar(&out, "out", "", "the new `FILE` to write, gzipped if it ends in .gz; - is stdout")
	cmd.Flags().DurationVar(&since, "since", 0, "start this far in the past, from the commit log and producers' timestamps")
	cmd.Flags().DurationVar(&length, "for", 0, "stop after this long (default when interrupted)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loaded, err := file.read()
		if err != nil {
			return err
		}
		sources, err := clusters.sources(loaded)
		switch {
		case err != nil:
			return err
		case len(sources) > 1:
			return wrongCallf("a recording holds one cluster; choose it with --cluster")
		case out == "":
			return wrongCallf("say where to write, as in --out monday.jsonl.gz")
		case since < 0 || since > longestPast || length < 0:
			return wrongCallf("--since and --for cannot be negative, and --since can be at most 168h")
		}
		sources[0].History = since
		return record(cmd, sources[0], out, length)
	}
	return cmd
}

func record(cmd *cobra.Command, config offsets.Config, path string, length time.Duration) error {
	ctx := cmd.Context()
	source, err := offsets.Open(ctx, config)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := createRecording(path, source.Header(), cmd.OutOrStdout())
	if err != nil {
		return err
	}
	loop := pipeline.New(pipeline.Config{Engine: engine.Config{Cluster: source.Header().Cluster, Poll: source.Header().Poll}})
	if config.History > 0 {
		config.Log.Info("reading the past, and estimating its watermarks", "since", config.History)
		if err := source.Past(ctx, func(step offsets.Step) error { loop.Step(step); return file.write(step) }); err != nil {
			return errors.Join(err, file.close())
		}
	}
	if length > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, length)
		defer cancel()
	}

	config.Log.Info("recording; Ctrl-C ends it", "cluster", source.Header().Cluster, "file", path)
	if err := cmp.Or(loop.Serve(ctx, source, file.write), file.close()); err != nil {
		return err
	}
	stats := loop.Engine().Stats()
	config.Log.Info("recorded", "groups", stats.Groups, "commits", stats.Commits)
	if !loop.Engine().Ready() {
		config.Log.Warn("it ended before __consumer_offsets had loaded, so a replay will not judge every group; record for longer")
	}
	return nil
}

type recordingFile struct {
	path      string
	file      io.Closer
	writer    *offsets.Writer
	flushedAt time.Time
}

// createRecording never overwrites: a recording of an incident cannot be made again.
func createRecording(path string, header offsets.Header, stdout io.Writer) (*recordingFile, error) {
	r, out := &recordingFile{path: path, file: io.NopCloser(nil)}, stdout
	if path != "-" {
		flag := os.O_CREATE | os.O_EXCL
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Size() == 0 {
			flag = 0 // as made by mktemp, or a pipe
		}
		file, err := os.OpenFile(path, os.O_WRONLY|flag, 0o600)
		if errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("%s exists already; move it away, or choose another name", path)
		} else if err != nil {
			return nil, fmt.Errorf("%w; choose a file in a folder that lagwatch may write to", err)
		}
		r.file, out = file, file
	}
	var err error
	r.writer, err = offsets.NewWriter(out, header, strings.HasSuffix(path, ".gz"))
	if err != nil {
		return nil, errors.Join(r.explain(err), r.file.Close())
	}
	return r, nil
}

// write flushes once a second, which is then the most that a kill can cost.
func (r *recordingFile) write(step offsets.Step) error {
	err := r.writer.Write(step)
	if err == nil && time.Now().Unix() != r.flushedAt.Unix() {
		r.flushedAt, err = time.Now(), r.writer.Flush()
	}
	return r.explain(err)
}

func (r *recordingFile) close() error { return r.explain(cmp.Or(r.writer.Close(), r.file.Close())) }

func (r *recordingFile) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("record to %s: %w; check the disk's free space. What was written can be replayed", r.path, err)
}
