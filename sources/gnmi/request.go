package gnmi

import (
	"cmp"
	"slices"
	"strings"

	pb "github.com/openconfig/gnmi/proto/gnmi"

	"railscope/fabric"
)

// modelNames lists the name and the organization of each model: profiles are detected by either.
func modelNames(offer *pb.CapabilityResponse) []string {
	var names []string
	for _, model := range offer.GetSupportedModels() {
		names = append(names, model.GetName(), model.GetOrganization())
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// encodings lists the encodings worth trying, the best first.
func encodings(preferred string, offered []pb.Encoding) []pb.Encoding {
	all := []pb.Encoding{pb.Encoding_PROTO, pb.Encoding_JSON_IETF, pb.Encoding_JSON}
	if i := slices.IndexFunc(all, func(e pb.Encoding) bool { return strings.EqualFold(e.String(), preferred) }); i > 0 {
		all = slices.Concat(all[i:i+1], all[:i], all[i+1:])
	}
	usable := slices.DeleteFunc(slices.Clone(all), func(e pb.Encoding) bool { return !slices.Contains(offered, e) })
	if len(usable) == 0 {
		return all
	}
	return usable
}

// nameOf names a subscription in Sink.Problem.
func nameOf(sub fabric.Subscription) string {
	return strings.TrimSpace(cmp.Or(sub.Target, sub.Origin) + " " + sub.Path.String())
}

// batches puts as many subscriptions in one call as gNMI allows: see shareCall.
// Those refused before go alone, and last. Like ones are adjacent, so that halving a batch parts the unlike.
func batches(subs []fabric.Subscription, refused map[string]bool) [][]fabric.Subscription {
	subs = slices.Clone(subs)
	slices.SortStableFunc(subs, func(a, b fabric.Subscription) int {
		return cmp.Or(falseFirst(a.OnChange, b.OnChange), falseFirst(a.Optional, b.Optional), cmp.Compare(a.Interval, b.Interval))
	})
	var together, alone [][]fabric.Subscription
	seen := map[string]bool{}
	for _, sub := range subs {
		name := nameOf(sub)
		i := slices.IndexFunc(together, func(batch []fabric.Subscription) bool { return shareCall(batch[0], sub) })
		switch {
		case seen[name]:
		case refused[name]:
			alone = append(alone, []fabric.Subscription{sub})
		case i < 0:
			together = append(together, []fabric.Subscription{sub})
		default:
			together[i] = append(together[i], sub)
		}
		seen[name] = true
	}
	return append(together, alone...)
}

// shareCall reports whether one call can carry both. A poll asks for all the paths of its call.
func shareCall(a, b fabric.Subscription) bool {
	sameMode := a.Poll == b.Poll && (!a.Poll || a.Interval == b.Interval)
	return a.Target == b.Target && a.Origin == b.Origin && sameMode && carriesEvents(a) == carriesEvents(b)
}

// carriesEvents is for a list that is sent on change. It may bring new keys without end,
// and those must not fill the cache that holds the paths of the counters.
func carriesEvents(sub fabric.Subscription) bool {
	return sub.OnChange && slices.ContainsFunc(sub.Path, func(e fabric.Elem) bool { return len(e.Keys) > 0 })
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func (c *Config) request(batch []*subscription, encoding pb.Encoding) *pb.SubscribeRequest {
	list := &pb.SubscriptionList{Mode: pb.SubscriptionList_STREAM, Encoding: encoding, Prefix: &pb.Path{Target: batch[0].Target}}
	for _, sub := range batch {
		s := &pb.Subscription{Path: toProto(sub.Path)}
		s.Path.Origin = sub.Origin
		switch {
		case sub.Poll:
			list.Mode = pb.SubscriptionList_POLL
		case sub.OnChange:
			s.Mode = pb.SubscriptionMode_ON_CHANGE
		default:
			s.Mode, s.SampleInterval = pb.SubscriptionMode_SAMPLE, uint64(sub.Interval)
			if c.SuppressRedundant {
				s.SuppressRedundant, s.HeartbeatInterval = true, uint64(sub.period)
			}
		}
		list.Subscription = append(list.Subscription, s)
	}
	return &pb.SubscribeRequest{Request: &pb.SubscribeRequest_Subscribe{Subscribe: list}}
}
