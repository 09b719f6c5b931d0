package store

import "context"

// Neighbours lists the job IDs of the other runs that held a port of one of a run's servers while it did.
func (r *Reader) Neighbours(ctx context.Context, runID string, most int) ([]string, error) {
	const query = `SELECT DISTINCT other_run.job_id FROM runs own_run
		JOIN claims own ON own.run = own_run.id
		JOIN port_names own_port ON own_port.id = own.port_id
		JOIN port_names other_port ON other_port.device = own_port.device
		JOIN claims other ON other.port_id = other_port.id AND other.end_ms > own.start_ms AND other.start_ms < own.end_ms AND other.run <> own.run
		JOIN runs other_run ON other_run.id = other.run
		WHERE own_run.run_id = ? AND other_run.listed ORDER BY 1`
	return read(ctx, r, func(s querier) ([]string, error) {
		return list(ctx, s, query+limit(most), args{runID}, itself[string])
	})
}
