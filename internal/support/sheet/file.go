package sheet

import (
	"fmt"
	"io"
	"os"
)

// MaxBytes is the size of the largest file that ReadFile accepts.
const MaxBytes = 256 << 20

// ReadFile is os.ReadFile, limited to MaxBytes.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB; check that it is the right file, or remove unused rows and columns", path, MaxBytes>>20)
	info, err := file.Stat()
	if err == nil && info.Size() > MaxBytes {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1)) // a pipe has no size
	if len(data) > MaxBytes {
		return nil, tooLarge
	}
	return data, err
}
