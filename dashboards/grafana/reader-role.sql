-- A role that can only read the history. Run this as a superuser in railscope's database, after the
-- collector's first start, and then give the role a password. It is safe to run again.
DO $$
BEGIN
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'railscope_reader') THEN
    CREATE ROLE railscope_reader LOGIN;
  END IF;
  EXECUTE format('GRANT CONNECT ON DATABASE %I TO railscope_reader', current_database());
  EXECUTE format('GRANT USAGE ON SCHEMA %I TO railscope_reader', current_schema());
  EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA %I TO railscope_reader', current_schema());
  -- For the views of later versions.
  EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %I GRANT SELECT ON TABLES TO railscope_reader',
    (SELECT relowner::regrole FROM pg_class WHERE oid = 'port_samples'::regclass), current_schema());
END
$$;

ALTER ROLE railscope_reader SET default_transaction_read_only = on;
ALTER ROLE railscope_reader SET statement_timeout = '30s';
-- Compiling a dashboard's query takes longer than running it.
ALTER ROLE railscope_reader SET jit = off;
