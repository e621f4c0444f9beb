-- Each object of the schema, by its sort and name, with its definition. What an extension brings counts as that extension.
WITH own AS (
  SELECT oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
), brought AS (
  SELECT objid FROM pg_depend WHERE deptype = 'e'
), relations AS (
  SELECT *, replace(oid::regclass::text, '"', '') AS name FROM pg_class
  WHERE relnamespace IN (SELECT oid FROM own) AND oid NOT IN (SELECT objid FROM brought)
)
SELECT 'table ' || name, jsonb_build_object(
    'columns', (SELECT jsonb_object_agg(attname, concat_ws(' ', format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN 'NOT NULL' END,
        'DEFAULT ' || pg_get_expr(adbin, adrelid), CASE WHEN attidentity <> '' THEN 'IDENTITY' END))
      FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped),
    'constraints', (SELECT jsonb_object_agg(conname, pg_get_constraintdef(c.oid)) FROM pg_constraint c WHERE conrelid = r.oid),
    'policies', (SELECT jsonb_agg(polname ORDER BY polname) FROM pg_policy WHERE polrelid = r.oid),
    'rowSecurity', relrowsecurity, 'logged', relpersistence = 'p')
  FROM relations r WHERE relkind IN ('r', 'p', 'f')
UNION ALL
SELECT 'index ' || name, jsonb_build_object('definition', pg_get_indexdef(r.oid), 'valid', indisvalid)
  FROM relations r JOIN pg_index ON indexrelid = r.oid WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = r.oid AND conrelid = indrelid)
UNION ALL
SELECT 'view ' || name, jsonb_build_object('definition', pg_get_viewdef(oid)) FROM relations WHERE relkind IN ('v', 'm')
UNION ALL
SELECT 'sequence ' || name, '{}' FROM relations r WHERE relkind = 'S' AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = r.oid AND deptype IN ('a', 'i'))
UNION ALL
SELECT 'trigger ' || tgname || ' on ' || name, jsonb_build_object('definition', pg_get_triggerdef(t.oid), 'enabled', tgenabled <> 'D')
  FROM pg_trigger t JOIN relations r ON r.oid = tgrelid WHERE NOT tgisinternal
UNION ALL
SELECT 'function ' || oid::regprocedure, jsonb_build_object('returns', prorettype::regtype::text, 'source', prosrc)
  FROM pg_proc WHERE pronamespace IN (SELECT oid FROM own) AND oid NOT IN (SELECT objid FROM brought)
UNION ALL
SELECT 'type ' || t.oid::regtype, jsonb_build_object('values', (SELECT string_agg(enumlabel, ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
  FROM pg_type t WHERE typnamespace IN (SELECT oid FROM own) AND t.oid NOT IN (SELECT objid FROM brought)
    AND (typtype IN ('e', 'd', 'r') OR typrelid IN (SELECT oid FROM relations WHERE relkind = 'c'))
UNION ALL
SELECT 'extension ' || extname, jsonb_build_object('version', extversion) FROM pg_extension WHERE extname <> 'plpgsql'
UNION ALL
SELECT 'schema ' || nspname, '{}' FROM pg_namespace WHERE oid IN (SELECT oid FROM own) AND nspname <> 'public'
ORDER BY 1
