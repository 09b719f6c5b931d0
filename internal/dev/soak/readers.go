package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"

	"railscope/fabric"
	"railscope/internal/dev/soak/rig"
	"railscope/internal/support/wait"
)

const (
	stalledClients = 3
	askingClients  = 2
	// endlessQuery keeps one of the server's processes busy, and holds its locks and snapshot.
	endlessQuery = `SELECT count(*) FROM (SELECT count(*) FROM port_samples) s,
		generate_series(1, 30000) a, generate_series(1, 30000) b, generate_series(1, 30000) c`
)

// greedyReaders has clients that ask and never read, clients that ask without pause, and a query that
// does not end. Meanwhile rows must reach the database, and none may be an estimate across a gap.
func greedyReaders(ctx context.Context, t *trial) error {
	reading, stop := context.WithCancel(ctx)
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for _, path := range []string{"/metrics", "/api/v1/health/stream", "/api/v1/fabric"} {
		for range stalledClients {
			err := t.stall(reading, path)
			if err != nil {
				return err
			}
		}
	}
	ended := make(chan error, 1+askingClients)
	for range askingClients {
		readers.Go(func() {
			var err error
			for err == nil && reading.Err() == nil {
				_, err = t.collector.Request(http.MethodGet, "/api/v1/link?device=leaf00&port=swp1", "")
			}
			ended <- err
		})
	}
	readers.Go(func() {
		_, err := rig.Query[int](reading, t.database, endlessQuery)
		ended <- err
	})
	for range 2 {
		wait.For(ctx, t.growth/3)
		err := t.awaitRows(ctx)
		if err != nil {
			return err
		}
	}
	if len(ended) > 0 {
		return errors.Join(errors.New("a reader ended early"), <-ended)
	}
	estimated, err := rig.Query[int](ctx, t.database, "SELECT count(*) FROM port_samples WHERE estimated")
	if err == nil && estimated[0] > 0 {
		err = fmt.Errorf("%d rows are estimates, so ingest had gaps", estimated[0])
	}
	return err
}

// stall sends many requests on one connection, and reads none of the answers.
func (t *trial) stall(ctx context.Context, path string) error {
	address := strings.TrimPrefix(t.collector.URL, "http://")
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	_, err = conn.Write([]byte(strings.Repeat("GET "+path+" HTTP/1.1\r\nHost: "+address+"\r\n\r\n", 500)))
	return err
}

// awaitRows waits until a row that ends after this call has been stored.
func (t *trial) awaitRows(ctx context.Context) error {
	since := fabric.Now()
	return rig.Await(ctx, func() error {
		newer, err := rig.Query[int](ctx, t.database, fmt.Sprint("SELECT count(*) FROM port_samples WHERE time_ms > ", int64(since)))
		if err == nil && newer[0] == 0 {
			err = errors.New("no new rows reach the database")
		}
		return err
	})
}
