package gnmi

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// Calls are made with net/http, since gRPC's own client costs twice as much as this whole package before
// it decodes anything. internal/dev/bench measures both.

const (
	frameHeaderBytes = 5 // a flag for compression, then the length
	readBufferBytes  = 16 << 10
)

var (
	// errBroken marks a failure of the transport, as opposed to a status that the target sent.
	errBroken = errors.New("the connection was lost")
	// errNotTaken marks a call that the target has not looked at, so that it can be made again at once.
	errNotTaken = fmt.Errorf("%w (the target takes no more calls on it)", errBroken)
	errOversize = status.Errorf(codes.OutOfRange, "a message is over the limit of %d MiB", maxMessageBytes>>20)
)

// A request is what a call sends.
type request struct {
	method   string
	message  proto.Message
	password string
	// staysOpen does not end the client's side, which some servers take as the end of a subscription.
	staysOpen bool
	// polls has a poll sent each time that it fires.
	polls <-chan time.Time
}

// A call is one gRPC call that has sent its first request.
type call struct {
	response     *http.Response
	body         *bufio.Reader
	hangUp       context.CancelFunc
	decodePermit decodePermit
}

// start sends a request, and waits for the header of the answer.
func (c *Config) start(ctx context.Context, conn *connection, r request) (*call, error) {
	body, err := newRequestBody(r, c.Gzip)
	if err != nil {
		return nil, err
	}
	ctx, hangUp := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = body.Close() })
	address := &url.URL{Scheme: "https", Host: c.Address, Path: r.method}
	if c.Access.Plaintext {
		address.Scheme = "http"
	}
	post := &http.Request{Method: http.MethodPost, URL: address, Header: c.requestHeader(r.password), Body: body, ContentLength: -1}
	response, err := conn.RoundTrip(post.WithContext(ctx)) //nolint:bodyclose // call.close does.
	if err != nil {
		defer hangUp()
		// net/http exports none of these errors.
		if mentions(err, "client conn not usable", "graceful shutdown GOAWAY", "REFUSED_STREAM") {
			return nil, errNotTaken
		}
		return nil, broken(ctx, err)
	}
	started := &call{response: response, hangUp: hangUp}
	started.body = bufio.NewReaderSize(waitingReader{response.Body, &started.decodePermit}, readBufferBytes)
	err = started.checkHeader()
	if err != nil {
		started.close()
		return nil, err
	}
	return started, nil
}

func (c *call) close() {
	c.decodePermit.release()
	c.hangUp()
	_ = c.response.Body.Close()
}

func broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return status.FromContextError(ctx.Err()).Err()
	}
	return fmt.Errorf("%w (%.300s)", errBroken, err.Error()) // not wrapped: an EOF here is no clean end
}

// checkHeader explains an answer that is not gRPC, such as that of a proxy in front of the server.
func (c *call) checkHeader() error {
	switch r := c.response; {
	case r.Header.Get("Grpc-Status") != "",
		r.StatusCode == http.StatusOK && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc"):
		return nil
	case r.StatusCode == http.StatusUnauthorized:
		return status.Error(codes.Unauthenticated, "HTTP "+r.Status)
	case r.StatusCode == http.StatusForbidden:
		return status.Error(codes.PermissionDenied, "HTTP "+r.Status)
	case r.StatusCode == http.StatusTooManyRequests:
		return status.Error(codes.ResourceExhausted, "HTTP "+r.Status)
	case r.StatusCode >= http.StatusInternalServerError:
		return status.Error(codes.Unavailable, "HTTP "+r.Status)
	}
	return fmt.Errorf("something other than gNMI answered (HTTP %s); check the port, and whether the target wants a client certificate", c.response.Status)
}

// receive lends the next message to use. It returns io.EOF once the target has ended the call without an error.
func (c *call) receive(use func(msg []byte)) error {
	header, err := c.body.Peek(frameHeaderBytes)
	if err != nil {
		if len(header) == 0 && errors.Is(err, io.EOF) {
			return c.outcome()
		}
		return broken(c.response.Request.Context(), err)
	}
	size := int64(binary.BigEndian.Uint32(header[1:])) + frameHeaderBytes
	switch {
	case size > maxMessageBytes+frameHeaderBytes:
		return errOversize
	case size > readBufferBytes:
		return c.receiveLarge(int(size), use)
	}
	frame, err := c.body.Peek(int(size))
	if err != nil {
		return broken(c.response.Request.Context(), err)
	}
	err = c.open(frame, use)
	if err != nil {
		return err
	}
	_, err = c.body.Discard(len(frame))
	return err
}

// receiveLarge borrows from a pool, so that no stream keeps a buffer the size of its largest message.
func (c *call) receiveLarge(size int, use func(msg []byte)) error {
	frame := mem.DefaultBufferPool().Get(size)
	defer mem.DefaultBufferPool().Put(frame)
	_, err := io.ReadFull(c.body, *frame)
	if err != nil {
		return broken(c.response.Request.Context(), err)
	}
	return c.open(*frame, use)
}

// open lends the message in a frame to use.
func (c *call) open(frame []byte, use func(msg []byte)) error {
	c.decodePermit.take()
	compressed := frame[0] != 0
	if !compressed {
		use(frame[frameHeaderBytes:])
		return nil
	}
	coding := c.response.Header.Get("Grpc-Encoding")
	if coding != "gzip" {
		return fmt.Errorf("the target compresses its messages as %.40q, which is not read; set its gNMI server to gzip or to no compression", coding)
	}
	return inflate(frame[frameHeaderBytes:], use)
}

// outcome reads the status, which is in the header if the call failed before its first message.
func (c *call) outcome() error {
	field := func(name string) string { return cmp.Or(c.response.Trailer.Get(name), c.response.Header.Get(name)) }
	code, err := strconv.ParseUint(field("Grpc-Status"), 10, 32)
	if err != nil {
		return fmt.Errorf("%w (the call ended without a status)", errBroken)
	}
	if code == uint64(codes.OK) {
		return io.EOF
	}
	message := field("Grpc-Message")
	unescaped, err := url.PathUnescape(message)
	if err == nil {
		message = unescaped
	}
	return status.Error(codes.Code(code), strings.ToValidUTF8(message, "?"))
}
