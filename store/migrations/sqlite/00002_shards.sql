-- +goose Up
-- Shards need PostgreSQL. The view is always empty, so that every engine has the same ones.
CREATE VIEW shards AS SELECT '' AS url, 0 AS epoch, '' AS renewed_at, 0 AS leader, 0 AS devices WHERE 0;
