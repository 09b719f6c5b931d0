package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// partTables are those that are loaded in part: sample tables and their chunks.
var partTables = regexp.MustCompile(`^((port|queue|rdma|optic)_rows|_hyper_.*)$`)

// planNode is a node of PostgreSQL's plan.
type planNode struct {
	Type      string `json:"Node Type"`
	Table     string `json:"Relation Name"`
	Condition string `json:"Index Cond"`
	Recheck   string `json:"Recheck Cond"`
	Plans     []planNode
}

func (n planNode) bounded() bool {
	// A custom scan only picks a hypertable's chunks; the nodes within it read them.
	if n.Type != "Custom Scan" && partTables.MatchString(n.Table) && !strings.Contains(n.Condition+n.Recheck, "time") {
		return false
	}
	return !slices.ContainsFunc(n.Plans, func(inner planNode) bool { return !inner.bounded() })
}

// bounded reports whether every read of a sample table goes through an index with a condition on time.
// PostgreSQL is asked to avoid sequential scans, which it rightly prefers when a range takes in all that is loaded.
func (h *history) bounded(ctx context.Context, query string) (ok bool, err error) {
	if !strings.Contains(query, "_samples") {
		return true, nil
	}
	tx, err := h.db.BeginTx(ctx, nil)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, tx.Rollback()) }()
	if h.server == "" {
		return boundedInSQLite(ctx, tx, query)
	}
	_, err = tx.ExecContext(ctx, "SET LOCAL enable_seqscan = off")
	if err != nil {
		return false, err
	}
	var text []byte
	err = tx.QueryRowContext(ctx, "EXPLAIN (FORMAT JSON) "+query).Scan(&text)
	if err != nil {
		return false, err
	}
	var plans []struct{ Plan planNode }
	err = json.Unmarshal(text, &plans)
	if err != nil {
		return false, err
	}
	return plans[0].Plan.bounded(), nil
}

// boundedInSQLite goes by the name r, which every view gives to its table of rows.
func boundedInSQLite(ctx context.Context, tx *sql.Tx, query string) (bool, error) {
	rows, err := tx.QueryContext(ctx, "EXPLAIN QUERY PLAN "+query)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	for rows.Next() {
		var detail string
		err := rows.Scan(new(int), new(int), new(int), &detail)
		if err != nil {
			return false, err
		}
		if words := strings.Fields(detail); len(words) > 1 && words[1] == "r" && !strings.Contains(detail, "time_ms") {
			return false, nil
		}
	}
	return true, rows.Err()
}
