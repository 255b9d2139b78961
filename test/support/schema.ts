// pg_dump's text changes with each Postgres release, so the schema is read from the catalogs.
const OURS = "'pushbox'::regnamespace";

const column = `format('  %s %s', attname, format_type(atttypid, atttypmod))
  || case when attnotnull then ' not null' else '' end
  || case when attidentity <> '' then ' generated as identity' else '' end
  || coalesce(' default ' || (select pg_get_expr(adbin, adrelid) from pg_attrdef where adrelid = attrelid and adnum = attnum), '')`;

const PARTS = [
  `select format('type %s: %s', typname, (select string_agg(enumlabel, ', ' order by enumsortorder) from pg_enum where enumtypid = t.oid))
   from pg_type t where typnamespace = ${OURS} and typtype = 'e' order by typname`,

  `select E'\\n' || array_to_string(array[
       format('%s %s', case relkind when 'r' then 'table' when 'v' then 'view' when 'S' then 'sequence' else 'type' end, relname)
         || coalesce(' with ' || array_to_string(reloptions, ', '), '')]
     || array(select ${column} from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped and relkind <> 'S' order by attnum)
     || array(select '  ' || pg_get_constraintdef(oid) from pg_constraint where conrelid = c.oid and contype <> 'n' order by conname)
     || array(select '  ' || regexp_replace(pg_get_indexdef(indexrelid), 'CREATE | ON \\S+ USING btree', '', 'g') from pg_index
          where indrelid = c.oid and not exists (select from pg_constraint where conindid = indexrelid) order by indexrelid::regclass::text collate "C")
     || array(select '  ' || pg_get_triggerdef(oid) from pg_trigger where tgrelid = c.oid and not tgisinternal order by tgname), E'\\n')
   from pg_class c where relnamespace = ${OURS} and relkind in ('r', 'v', 'c', 'S') and relname !~ '_seq$' order by relkind, relname`,
];

const FUNCTIONS = `select format('function %s(%s)', proname, pg_get_function_identity_arguments(oid)) collate "C"
  from pg_proc where pronamespace = ${OURS} order by 1`;

/** The tables, indexes, types and view columns of the schema `pushbox`, and with `functions` their signatures. */
export async function describeSchema(db, { functions = true } = {}) {
  const lines = [];
  for (const text of functions ? [...PARTS, FUNCTIONS] : PARTS) {
    lines.push(...(await db.query(text)).map((row) => Object.values(row)[0]));
  }
  return `${lines.join('\n').replaceAll('pushbox.', '')}\n`;
}
