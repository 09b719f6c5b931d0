package gnmi

import (
	"time"

	pb "github.com/openconfig/gnmi/proto/gnmi"
)

var pollRequest = &pb.SubscribeRequest{Request: &pb.SubscribeRequest_Poll{Poll: &pb.Poll{}}}

// A poller times the polls of one call. Its timer is set only by the end of an answer, so however
// slow the target is, it never has a poll waiting behind the one that it is answering.
type poller struct {
	due      *time.Timer
	interval time.Duration
	began    time.Time
	answers  int
}

// newPoller expects a first answer unasked, as SONiC and openconfig's own servers give it. The specification
// also allows a target to wait for a poll, so one that has not answered after firstPoll gets one.
func newPoller(interval, firstPoll time.Duration) *poller {
	return &poller{due: time.NewTimer(firstPoll), interval: max(interval, time.Millisecond), began: time.Now()}
}

// answered takes a sync_response.
func (p *poller) answered() {
	polled := !p.due.Stop()
	elapsed := time.Since(p.began)
	p.answers++
	if p.answers == 1 && polled {
		// The target may only have been slow, and be answering that poll next.
		p.due.Reset(max(p.interval, elapsed*5/4))
		return
	}
	// Beats that an answer overran are left out, which keeps samples evenly spaced and lets the target rest.
	p.due.Reset(p.interval - elapsed%p.interval)
}
