-- Logical decoding shows no DDL, which can rename a table or change its every
-- row. So event triggers describe the tables in the log, in order with the rows.
-- The functions are in pg_catalog, where a program's tools do not look.

-- Rows are given as decoding gives them: each value in its type's text form.
CREATE FUNCTION pg_catalog.racelab_describe(t oid, with_rows boolean) RETURNS json LANGUAGE plpgsql
SET search_path = pg_catalog, public, pg_temp SET DateStyle = ISO SET IntervalStyle = postgres
SET extra_float_digits = 1 SET quote_all_identifiers = off AS $$
DECLARE
  root regclass := coalesce(pg_partition_root(t), t::regclass);
  columns json;
  texts text;
  contents json;
BEGIN
  SELECT json_agg(json_build_object('name', attname, 'type', atttypid::bigint) ORDER BY attnum),
      string_agg(CASE attgenerated WHEN 'v' THEN 'NULL'
        ELSE format('CASE num_nulls(r.%I) WHEN 0 THEN concat(r.%1$I) END', attname) END, ', ' ORDER BY attnum)
    INTO columns, texts FROM pg_attribute WHERE attrelid = t AND attnum > 0 AND NOT attisdropped;
  IF with_rows THEN
    EXECUTE format('SELECT coalesce(json_agg(ARRAY[%s]::text[]), ''[]'') FROM ONLY %s r', texts, t::regclass) INTO contents;
  END IF;
  RETURN (SELECT json_build_object('id', t::bigint, 'schema', n.nspname, 'table', c.relname, 'name', replace(root::text, '"', ''),
      'file', c.relfilenode::bigint, 'unlogged', c.relpersistence = 'u', 'columns', columns, 'rows', contents,
      'deferrable', NOT i.indimmediate,
      'key', (SELECT json_agg(attname ORDER BY array_position(i.indkey, attnum)) FROM pg_attribute WHERE attrelid = root AND attnum = ANY (i.indkey)))
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_index i ON i.indrelid = root AND i.indisprimary
    WHERE c.oid = t);
END $$;

CREATE FUNCTION pg_catalog.racelab_ddl() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  named oid[];
  locked oid[];
  t record;
BEGIN
  IF TG_EVENT = 'sql_drop' THEN
    PERFORM pg_logical_emit_message(true, 'racelab', json_build_object('id', objid::bigint, 'dropped', true)::text)
      FROM pg_event_trigger_dropped_objects() WHERE object_type = 'table' AND NOT is_temporary;
    named := ARRAY(SELECT objid FROM pg_event_trigger_dropped_objects() WHERE object_type = 'table column' AND NOT original);
  ELSE
    PERFORM pg_logical_emit_message(true, 'racelab', '{}') FROM pg_event_trigger_ddl_commands() LIMIT 1;
    named := ARRAY(SELECT objid FROM pg_event_trigger_ddl_commands() WHERE object_type IN ('table', 'table column'));
    IF TG_TAG IN ('ALTER SCHEMA', 'ALTER EXTENSION') THEN
      named := ARRAY(SELECT oid FROM pg_class WHERE relkind = 'r' AND oid >= 16384);
    END IF;
  END IF;
  IF named = '{}' THEN
    RETURN;
  END IF;
  -- Only these tables can be read without waiting, and with no writer beside.
  locked := ARRAY(SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode = 'AccessExclusiveLock');
  -- A detached partition is neither named nor a child any longer.
  IF TG_TAG = 'ALTER TABLE' AND EXISTS (SELECT FROM pg_class WHERE oid = ANY (named) AND relkind = 'p') THEN
    named := named || locked;
  END IF;
  FOR t IN
    WITH RECURSIVE family(id) AS (SELECT unnest(named) UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id)
    SELECT oid, relreplident FROM pg_class WHERE oid = ANY (ARRAY(SELECT id FROM family)) AND relkind = 'r' AND relpersistence <> 't' ORDER BY oid
  LOOP
    -- Without a primary key to go by, the log must hold the whole of an old row.
    -- ALTER TABLE would fire event triggers, the program's too.
    IF t.relreplident <> 'f' AND (t.relreplident <> 'd' OR NOT EXISTS (
      SELECT FROM pg_index WHERE indrelid = coalesce(pg_partition_root(t.oid), t.oid::regclass) AND indisprimary AND indimmediate)) THEN
      UPDATE pg_class SET relreplident = 'f' WHERE oid = t.oid;
    END IF;
    PERFORM pg_logical_emit_message(true, 'racelab', racelab_describe(t.oid, t.oid = ANY (locked))::text);
  END LOOP;
END $$;

CREATE EVENT TRIGGER racelab_changed ON ddl_command_end EXECUTE FUNCTION racelab_ddl();
CREATE EVENT TRIGGER racelab_dropped ON sql_drop EXECUTE FUNCTION racelab_ddl();
ALTER EVENT TRIGGER racelab_changed ENABLE ALWAYS;
ALTER EVENT TRIGGER racelab_dropped ENABLE ALWAYS;
