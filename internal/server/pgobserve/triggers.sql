-- Tells the observer of every committed change to every table. NOTIFY is
-- transactional and arrives in commit order. Logical decoding would not do:
-- creating a slot waits for all open transactions, other scenarios' too.
CREATE SCHEMA racelab;
CREATE SEQUENCE racelab.message;
GRANT USAGE ON SCHEMA racelab TO PUBLIC;
GRANT USAGE ON SEQUENCE racelab.message TO PUBLIC;

-- A payload holds under 8000 bytes, and equal ones are merged: hence parts and ids.
CREATE FUNCTION racelab.tell(message jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  id bigint := nextval('racelab.message');
  body bytea := convert_to(message::text, 'UTF8');
  parts int := (length(body) + 5399) / 5400;
BEGIN
  FOR i IN 1..parts LOOP
    PERFORM pg_notify('racelab', format('%s %s %s', id, parts - i, encode(substring(body FROM (i - 1) * 5400 + 1 FOR 5400), 'base64')));
  END LOOP;
END $$;

CREATE FUNCTION racelab.row_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM racelab.tell(jsonb_build_object('table', TG_RELID::bigint, 'transaction', txid_current(), 'whole', TG_OP = 'TRUNCATE',
    'old', CASE WHEN TG_OP IN ('UPDATE', 'DELETE') THEN to_jsonb(OLD) END,
    'rows', CASE WHEN TG_OP IN ('UPDATE', 'INSERT') THEN jsonb_build_array(to_jsonb(NEW)) END));
  RETURN NULL;
END $$;

-- DDL can change every row without firing a trigger, so it sends the whole table.
CREATE FUNCTION racelab.table_changed() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = public AS $$
DECLARE
  t regclass;
  contents jsonb;
BEGIN
  FOR t IN SELECT DISTINCT c.oid FROM pg_event_trigger_ddl_commands() d
      JOIN pg_class c ON d.classid = 'pg_class'::regclass AND c.oid = d.objid
      WHERE c.relkind = 'r' AND c.relpersistence <> 't' LOOP
    EXECUTE format('CREATE OR REPLACE TRIGGER racelab_rows AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW EXECUTE FUNCTION racelab.row_changed()', t);
    EXECUTE format('CREATE OR REPLACE TRIGGER racelab_truncate AFTER TRUNCATE ON %s EXECUTE FUNCTION racelab.row_changed()', t);
    EXECUTE format('SELECT jsonb_agg(to_jsonb(racelab_row)) FROM ONLY %s racelab_row', t) INTO contents;
    PERFORM racelab.tell(jsonb_build_object('table', t::oid::bigint, 'whole', true, 'name', replace(t::text, '"', ''), 'rows', contents,
      'key', (SELECT jsonb_agg(a.attname ORDER BY array_position(i.indkey, a.attnum)) FROM pg_index i
              JOIN pg_attribute a ON a.attrelid = t AND a.attnum = ANY (i.indkey) WHERE i.indrelid = t AND i.indisprimary)));
  END LOOP;
END $$;

CREATE FUNCTION racelab.table_dropped() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM racelab.tell(jsonb_build_object('table', objid::bigint, 'whole', true))
    FROM pg_event_trigger_dropped_objects() WHERE object_type = 'table';
END $$;

CREATE EVENT TRIGGER racelab_changed ON ddl_command_end
  WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO', 'ALTER TABLE') EXECUTE FUNCTION racelab.table_changed();
CREATE EVENT TRIGGER racelab_dropped ON sql_drop EXECUTE FUNCTION racelab.table_dropped();
