// Package atomicfile replaces files so that a crash leaves either the old contents or the new.
package atomicfile

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// TempSuffix ends the name of what a crash may leave behind.
const TempSuffix = ".tmp"

// Replace gives path the contents that write produces, or leaves it as it was.
func Replace(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path+TempSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	err = errors.Join(write(out), out.Flush(), file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return Sync(filepath.Dir(path))
}

// Sync writes a file, or a folder's list of names, to the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
