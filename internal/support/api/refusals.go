package api

import (
	"log/slog"
	"net/http"
	"sync"
	"time"
)

// refusalQuiet keeps a caller that guesses passwords from filling the log.
const refusalQuiet = 10 * time.Second

type refusalLog struct {
	log *slog.Logger

	mu       sync.Mutex
	loggedAt time.Time
	unlogged int
}

// note leaves out the name that was given, since people type passwords there by mistake.
func (l *refusalLog) note(r *http.Request, status int) {
	if l.log == nil || r.Header.Get("Authorization") == "" { // a browser asks once without credentials
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unlogged++
	if time.Since(l.loggedAt) >= refusalQuiet {
		l.log.Warn("credentials were refused", "from", r.RemoteAddr, "route", r.Pattern, "status", status, "requests", l.unlogged)
		l.loggedAt, l.unlogged = time.Now(), 0
	}
}
