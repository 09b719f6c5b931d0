package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"railscope/collector"
	"railscope/internal/jobapi"
	"railscope/internal/sheet"
	"railscope/normalize/profile"
	"railscope/sources"
)

type inspectCommand struct {
	formatFlag
	File    string `arg:"" help:"Saved output of a switch or a host: gNMI, gnmic, NVUE, OTLP, SONiC, ethtool, rdma, sysfs, lldpcli or an exporter. Also a plan, a job file, Slurm's JSON, Kubernetes pods, claims and slices, or nccl-tests output."`
	Profile string `help:"Use only this profile."`
}

// inspection is one run of inspect. Each of its show methods prints one kind of file, or returns sources.ErrOtherFormat.
type inspection struct {
	inspectCommand
	env    *environment
	config collector.Config
}

func (c inspectCommand) Run(env *environment) error {
	config, err := env.config()
	if err != nil {
		return err
	}
	i := inspection{c, env, config}
	_, err = i.profiles()
	if err != nil {
		return usageError{err}
	}
	data, err := sheet.ReadFile(c.File)
	if err != nil {
		return err
	}
	err = i.show(data)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	return nil
}

func (i inspection) profiles() (*profile.Selection, error) {
	return i.config.ProfileSet().Select("", i.Profile)
}

// show goes from the format that is easiest to tell to the hardest.
func (i inspection) show(data []byte) error {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		// A recording is read as it is unpacked, and so has no limit of size.
		err := i.showRecording(data)
		if !errors.Is(err, sources.ErrOtherFormat) {
			return err
		}
		data, err = jobapi.Unpack(data)
		if err != nil {
			return err
		}
		if len(data) > sheet.MaxBytes {
			return fmt.Errorf("unpacked, it is larger than the limit of %d MiB; check that it is the right file", sheet.MaxBytes>>20)
		}
	}
	if sheet.IsWorkbook(data) {
		return orUnknown(i.showTable(data), nil)
	}
	text := sheet.Text(data)
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("the file is empty; save the output again")
	}
	for _, show := range []func([]byte) error{
		i.showRecording, i.showDevice, i.showSlurmJobs, i.showSlurmNodes, i.showKubernetes, i.showBenchmarks,
	} {
		err := show(text)
		if !errors.Is(err, sources.ErrOtherFormat) {
			return err
		}
	}
	return orUnknown(i.showTable(text), text)
}

// orUnknown puts what can be said of a file that no reader knows in place of sources.ErrOtherFormat.
func orUnknown(err error, text []byte) error {
	if !errors.Is(err, sources.ErrOtherFormat) {
		return err
	}
	const kinds = "`railscope inspect --help` lists the kinds"
	if !startsAsJSON(text) {
		return errors.New("it is no device output that railscope reads, nor a plan or a job file: its layout is unknown, or it is cut short; " + kinds)
	}
	for documents := json.NewDecoder(bytes.NewReader(text)); documents.More(); {
		var document json.RawMessage
		err := documents.Decode(&document)
		if err == nil {
			continue
		}
		end := len(bytes.TrimRight(text, " \n"))
		syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
		if isSyntax {
			end = min(end, int(syntax.Offset))
		}
		return fmt.Errorf("line %d: the JSON is cut short or damaged (%w); save it again", 1+bytes.Count(text[:end], []byte("\n")), err)
	}
	return errors.New("it is JSON in a layout that railscope does not read; " + kinds)
}

func startsAsJSON(text []byte) bool {
	inside := bytes.TrimLeft(text, "[ \t\n")
	return bytes.HasPrefix(inside, []byte("{")) || json.Valid(text) && bytes.Contains(text, []byte("["))
}

// holdsNothing refuses a file of a known kind, since an empty table would pass for a result.
func holdsNothing(kind, lacking string) error {
	return fmt.Errorf("it reads as %s, but holds no %s; check that it is the right file, and whole", kind, lacking)
}
