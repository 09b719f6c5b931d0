package main

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"railscope/collector"
	"railscope/sources/recording"
)

type recordCommand struct {
	File     string        `arg:"" optional:"" help:"Where to save it; gzipped if the name ends in .gz, and - for standard output. By default a new file named by the time."`
	Duration time.Duration `help:"Stop after this long, and not only at Ctrl-C."`
}

func (c recordCommand) Run(ctx context.Context, env *environment) error {
	config, err := env.requireConfig()
	if err != nil {
		return err
	}
	if c.Duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Duration)
		defer cancel()
	}
	name := cmp.Or(c.File, time.Now().UTC().Format("railscope-20060102-150405.jsonl.gz"))
	out, finish, err := createRecording(name, env.stdout)
	if err != nil {
		return err
	}
	env.say("Recording to %s.", name)
	recorder := recording.NewRecorder(out)
	err = errors.Join(collector.Record(ctx, config, recorder, env.log()), finish())
	records, dropped := recorder.Counts()
	switch {
	case records == 0 && name != "-":
		return errors.Join(cmp.Or(err, errors.New("no target sent anything; `railscope check` says why")), os.Remove(name))
	case err == nil && dropped > 0:
		return fmt.Errorf("%d of %d messages were lost because the file could not be written fast enough; use a faster disk, or fewer targets", dropped, records+dropped)
	}
	env.say("Recorded %d messages.", records)
	return err
}

func createRecording(name string, stdout io.Writer) (out io.Writer, finish func() error, err error) {
	if name == "-" {
		return stdout, func() error { return nil }, nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if errors.Is(err, fs.ErrExist) {
		return nil, nil, fmt.Errorf("%s exists already; give another name, or remove it", name)
	}
	if err != nil || !strings.HasSuffix(name, ".gz") {
		return file, file.Close, err
	}
	zipped, err := gzip.NewWriterLevel(file, gzip.BestSpeed)
	return zipped, func() error { return errors.Join(zipped.Close(), file.Close()) }, err
}
