package shard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"railscope/fabric"
	"railscope/internal/support/atomicfile"
	"railscope/store"
)

const stateFile = "shard.json"

// state is what a collector needs to carry on after a restart, even while the database is down.
type state struct {
	Epoch store.Epoch `json:"epoch"`
	// Devices are leased, and have their latest saved values in this folder's spool. The map is never changed.
	Devices map[string]bool `json:"devices"`
	Members []store.Member  `json:"members"`
	Leader  store.Epoch     `json:"leader"`
	// SeenAt is the database's time of Members.
	SeenAt fabric.Time `json:"seen_at"`
}

func loadState(dir string) (state, error) {
	var s state
	data, err := os.ReadFile(filepath.Join(dir, stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil {
		return state{}, fmt.Errorf("%s cannot be read: %w", stateFile, err)
	}
	return s, nil
}

func (s state) save(dir string) error {
	err := atomicfile.Replace(filepath.Join(dir, stateFile), func(out io.Writer) error { return json.NewEncoder(out).Encode(s) })
	if err != nil {
		return fmt.Errorf("%w; check that the disk of data_dir has room", err)
	}
	return nil
}

// Dissolve prepares a folder that once was a shard's for a collector on its own. Other collectors
// may have counted on from the folder's saved values, so they are wiped.
func Dissolve(dir string, history *store.Store) error {
	path := filepath.Join(dir, stateFile)
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	saved, err := history.Saved()
	if err != nil {
		return err
	}
	for i := range saved {
		saved[i] = fabric.Saved{Series: saved[i].Series}
	}
	err = history.Append(&fabric.Batch{Saved: saved})
	if err != nil {
		return err
	}
	return os.Remove(path)
}
