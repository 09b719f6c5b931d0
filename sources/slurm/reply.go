package slurm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"railscope/sources"
)

// maxReplyBytes is some 200,000 jobs. Replies are read as a stream, so it does not need that much memory.
const maxReplyBytes = 1 << 30

const nothingFound = "Nothing found with query"

var (
	errTooLarge     = fmt.Errorf("the reply is larger than %d MiB; lower Slurm's MinJobAge", maxReplyBytes>>20)
	errNoAccounting = errors.New("the cluster has no accounting, so a job that ends unseen gets an estimated end, " +
		"and one that also began unseen is missed; set no_accounting: true if that is intended")
)

// reply is what matters of an answer from a command or slurmrestd.
type reply struct {
	hasJobs, hasNodes bool
	jobs              []job
	nodes             []sources.Node
	skipped           []error
	// failures can come with an empty list, and with exit status 0.
	failures []failure
}

type failure struct {
	Error       string `json:"error"`
	Description string `json:"description"`
}

func (r reply) failed() error {
	// That is how old releases say that accounting has no job in the time asked for.
	onlyEmpty := len(r.failures) == 1 && r.failures[0].Error == nothingFound && r.hasJobs
	if len(r.failures) == 0 || onlyEmpty {
		return nil
	}
	first := r.failures[0]
	text := strings.Trim(first.Description+": "+first.Error, ": ")
	if strings.Contains(strings.ToLower(text), "authentication") {
		return fmt.Errorf("the answer from Slurm is %.300q; renew the token, or check munge", text)
	}
	return fmt.Errorf("the answer from Slurm is %.300q; check that its daemons are up, and the credentials", text)
}

// decode keeps one record in memory at a time, since each has hundreds of fields of no use here.
func decode(input io.Reader, limit int64) (r reply, err error) {
	limited := &io.LimitedReader{R: input, N: limit + 1}
	err = r.readObject(json.NewDecoder(limited))
	switch {
	case limited.N == 0:
		return reply{}, errTooLarge
	case err != nil:
		return r, fmt.Errorf("the reply is not the whole of Slurm's JSON: %w", err)
	}
	return r, nil
}

func (r *reply) readObject(d *json.Decoder) error {
	token, err := d.Token()
	if err != nil || token != json.Delim('{') {
		return cmp.Or(err, errors.New("it is not an object"))
	}
	for d.More() {
		key, err := d.Token()
		if err != nil {
			return err
		}
		switch key {
		case "jobs":
			r.hasJobs, err = true, eachElement(d, r.addJob)
		case "nodes":
			r.hasNodes, err = true, eachElement(d, r.addNode)
		case "errors":
			err = d.Decode(&r.failures)
		default:
			err = d.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}

func eachElement(d *json.Decoder, visit func([]byte)) error {
	token, err := d.Token()
	if err != nil || token != json.Delim('[') {
		return cmp.Or(err, errors.New("its jobs or nodes are not a list"))
	}
	for element := json.RawMessage(nil); d.More(); {
		err := d.Decode(&element)
		if err != nil {
			return err
		}
		visit(element)
	}
	_, err = d.Token()
	return err
}

// listing turns an answer that lacks its list into an error, lest it be taken for an empty cluster.
func listing(r reply, has bool, err error) (reply, error) {
	if err == nil && !has {
		err = errors.New("the reply has no list of jobs or nodes; check that it comes from Slurm 21.08 or later")
	}
	return r, err
}

// number is a JSON number, null, or from data parser 0.0.39 on {"set", "infinite", "number"}.
type number struct {
	value int64
	set   bool
}

func (n *number) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case 'n':
		return nil
	case '{':
		var wrapper struct {
			Set, Infinite bool
			Number        int64
		}
		err := json.Unmarshal(data, &wrapper)
		if wrapper.Set && !wrapper.Infinite {
			*n = number{wrapper.Number, true}
		}
		return err
	}
	err := json.Unmarshal(data, &n.value)
	// Slurm's NO_VAL and INFINITE leak through in some releases.
	n.set = n.value != 0xfffffffe && n.value != 0xffffffff
	if !n.set {
		n.value = 0
	}
	return err
}

// flags is a state: a string in old releases and a list in new ones. It is kept in lower case.
type flags []string

func (f *flags) UnmarshalJSON(data []byte) error {
	words := make([]string, 1)
	var err error
	if data[0] == '[' {
		err = json.Unmarshal(data, &words)
	} else {
		err = json.Unmarshal(data, &words[0])
	}
	*f = strings.FieldsFunc(strings.ToLower(strings.Join(words, "+")), func(r rune) bool { return r == '+' || r == ',' })
	return err
}

func (f flags) has(wanted ...string) bool {
	return slices.ContainsFunc(f, func(flag string) bool { return slices.Contains(wanted, flag) })
}
