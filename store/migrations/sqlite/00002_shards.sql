-- +goose Up
-- Shards need PostgreSQL. This keeps the engines' version numbers in step.
SELECT 1;
