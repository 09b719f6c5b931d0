-- A role that can only read the history. Run this with psql in railscope's database, after the collector's
-- first start, as a user who may create roles. Then give the role a password. It is safe to run again.
\set ON_ERROR_STOP on
DO $$
DECLARE
  table_owner regrole := (SELECT relowner FROM pg_class WHERE oid = 'port_samples'::regclass);
  -- Only the owner may grant, so an administrator who is no superuser takes on that role for a moment.
  borrowed boolean := NOT pg_has_role(table_owner, 'USAGE');
BEGIN
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'railscope_reader') THEN
    CREATE ROLE railscope_reader LOGIN;
  END IF;
  IF borrowed THEN
    EXECUTE format('GRANT %s TO %I', table_owner, current_user);
  END IF;
  EXECUTE format('GRANT CONNECT ON DATABASE %I TO railscope_reader', current_database());
  EXECUTE format('GRANT USAGE ON SCHEMA %I TO railscope_reader', current_schema());
  EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA %I TO railscope_reader', current_schema());
  -- For the views of later versions.
  EXECUTE format('ALTER DEFAULT PRIVILEGES FOR ROLE %s IN SCHEMA %I GRANT SELECT ON TABLES TO railscope_reader', table_owner, current_schema());
  IF borrowed THEN
    EXECUTE format('REVOKE %s FROM %I', table_owner, current_user);
  END IF;
END
$$;

ALTER ROLE railscope_reader SET default_transaction_read_only = on;
ALTER ROLE railscope_reader SET statement_timeout = '30s';
-- Compiling a dashboard's query takes longer than running it.
ALTER ROLE railscope_reader SET jit = off;
