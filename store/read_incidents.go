package store

import (
	"context"
	"encoding/json"

	"github.com/klauspost/compress/s2"

	"railscope/fabric"
)

// IncidentFilter picks incidents. A field that is left empty picks all.
type IncidentFilter struct {
	Kind fabric.IncidentKind
	// Device and Port are those of the root cause or of its peer.
	Device, Port string
	// Job is the run ID or job ID of a run that was affected.
	Job    string
	During fabric.Interval
	// Open keeps the incidents that have not ended.
	Open  bool
	Limit int
}

// Incidents lists incidents without their windows, the latest first.
func (r *Reader) Incidents(ctx context.Context, f IncidentFilter) ([]fabric.Incident, error) {
	var q filter
	q.match("kind = ?", string(f.Kind))
	if f.Device != "" && f.Port != "" {
		q.add("(device = ? AND port = ?) OR (peer_device = ? AND peer_port = ?)", f.Device, f.Port, f.Device, f.Port)
	}
	q.match("device = ? OR peer_device = ?", f.Device)
	q.match("port = ? OR peer_port = ?", f.Port)
	q.match("id IN (SELECT incident_id FROM incident_runs WHERE run_id = ? OR job_id = ?)", f.Job)
	q.overlaps(f.During)
	if f.Open {
		q.add("end_ms = ?", forever)
	}
	return read(ctx, r, func(s session) ([]fabric.Incident, error) {
		return loadIncidents(ctx, s, "SELECT document, NULL FROM incident_records"+q.where()+"ORDER BY start_ms DESC, id"+limit(f.Limit), q.values)
	})
}

// Incident returns one incident with its window, or nil if there is none with that ID.
func (r *Reader) Incident(ctx context.Context, id string) (*fabric.Incident, error) {
	return read(ctx, r, func(s session) (*fabric.Incident, error) {
		found, err := loadIncidents(ctx, s,
			"SELECT document, traces FROM incident_records LEFT JOIN incident_windows ON incident_id = id WHERE id = ?", args{id})
		if err != nil || len(found) == 0 {
			return nil, err
		}
		return &found[0], nil
	})
}

func loadIncidents(ctx context.Context, s session, query string, values args) (incidents []fabric.Incident, err error) {
	var document, packed []byte
	err = s.each(ctx, query, values, args{&document, &packed}, func() error {
		incidents = append(incidents, fabric.Incident{})
		incident := &incidents[len(incidents)-1]
		if err := json.Unmarshal(document, incident); err != nil || packed == nil {
			return err
		}
		traces, err := s2.Decode(nil, packed)
		if err != nil {
			return err
		}
		return json.Unmarshal(traces, &incident.Window)
	})
	return incidents, err
}

// Notes lists the notes of a kind, or of all kinds if it is empty, that share time with during, oldest first.
func (r *Reader) Notes(ctx context.Context, kind string, during fabric.Interval) ([]fabric.Note, error) {
	var q filter
	q.match("kind = ?", kind)
	q.overlaps(during)
	return read(ctx, r, func(s session) ([]fabric.Note, error) {
		notes, err := list(ctx, s, "SELECT kind, id, start_ms, end_ms, author, subject, text, detail FROM note_records"+
			q.where()+"ORDER BY start_ms, kind, id", q.values, func(n *fabric.Note) args {
			return args{&n.Kind, &n.ID, &n.Start, &n.End, &n.Author, &n.Subject, &n.Text, &n.Detail}
		})
		for i := range notes {
			notes[i].End = loadedEnd(notes[i].End)
		}
		return notes, err
	})
}
