package gnmi

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

func deflate(msg []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(msg) // a Buffer takes everything
	_ = w.Close()
	return packed.Bytes()
}

// An inflater is borrowed for one message: gRPC compresses each by itself, and no stream should keep one.
type inflater struct {
	packed  bytes.Reader
	gzip    gzip.Reader
	limited io.LimitedReader
	plain   bytes.Buffer
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

// inflate lends the plain form of a message to use.
func inflate(packed []byte, use func(msg []byte)) error {
	in := inflaters.Get().(*inflater)
	defer inflaters.Put(in)
	in.packed.Reset(packed)
	defer in.packed.Reset(nil)
	in.plain.Reset()
	in.limited = io.LimitedReader{R: &in.gzip, N: maxMessageBytes + 1}
	err := in.gzip.Reset(&in.packed)
	if err == nil {
		_, err = in.plain.ReadFrom(&in.limited)
	}
	switch {
	case err != nil:
		return fmt.Errorf("a compressed message cannot be read (%s); turn compression off, here and in the target's gNMI server", err.Error())
	case in.plain.Len() > maxMessageBytes:
		return errOversize
	}
	use(in.plain.Bytes())
	return nil
}
