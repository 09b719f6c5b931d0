-- Run by psql at the database's first start. The collector owns the database, and is no superuser.
\getenv owner_password RAILSCOPE_DB_PASSWORD
\getenv reader_password RAILSCOPE_READER_PASSWORD

CREATE EXTENSION IF NOT EXISTS timescaledb;
CREATE ROLE railscope LOGIN PASSWORD :'owner_password';
ALTER DATABASE :"DBNAME" OWNER TO railscope;

-- The reader's script learns from this view who will own the others, and the collector has not made it yet.
CREATE VIEW port_samples AS SELECT;
ALTER VIEW port_samples OWNER TO railscope;
\include /etc/railscope/reader-role.sql
DROP VIEW port_samples;
ALTER ROLE railscope_reader PASSWORD :'reader_password';
