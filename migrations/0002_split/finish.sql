-- Copies what has changed since the last step, and drops format 1.

set local lock_timeout = '5s';
lock table pushbox.task in share update exclusive mode;
-- However much an interrupted copy has left, it is done before the application is held up.
do $$ begin while pushbox.upgrade_step() loop end loop; end $$;

-- From here on the application waits. The locks are taken in the order in which `enqueue` and `claim` take them, and
-- waited for less long than it takes to be picked as a deadlock's victim.
set local lock_timeout = '500ms';
lock table pushbox.topic;
set local lock_timeout = '100ms';
lock table pushbox.installation, pushbox.task, pushbox.destination, pushbox.breaker, pushbox.source, pushbox.attempt;

do $$ begin while pushbox.upgrade_step() loop end loop; end $$;
select setval('pushbox.number', nextval(pg_get_serial_sequence('pushbox.task', 'id')), false);

-- Goes into every event id that is derived from a row, so that two installations share none.
alter table pushbox.installation add column salt uuid not null default '00000000-0000-0000-0000-000000000000';
alter table pushbox.installation alter column salt set default gen_random_uuid();
update pushbox.installation set salt = default;

-- Written every second, and so kept apart from all else.
create table pushbox.heartbeat (
  only_row boolean primary key default true check (only_row),
  relay_id text,
  relay_seen_at timestamptz,
  compensator_seen_at timestamptz,
  -- When the relay last read the switches.
  read_at timestamptz,
  -- Changes with a restart, a failover or a restore.
  server text
) with (vacuum_truncate = off, autovacuum_vacuum_threshold = 10000, autovacuum_analyze_threshold = 1000000);
insert into pushbox.heartbeat (relay_seen_at, compensator_seen_at)
select max(relay_seen_at), max(compensator_seen_at) from pushbox.installation;
alter table pushbox.installation drop column relay_id, drop column relay_seen_at, drop column compensator_seen_at;

-- Has its row only where the config lets the relay sleep.
create table pushbox.sleep (
  only_row boolean primary key default true check (only_row),
  awake_since timestamptz not null,
  awake_until timestamptz not null,
  asleep_since timestamptz,
  -- When someone last started the relay, unless it has fallen asleep since.
  woken_at timestamptz
) with (vacuum_truncate = off);

-- An id that was registered while nobody knew whether the switch was on.
create table pushbox.deferred_register (
  id bigint generated always as identity primary key,
  at timestamptz not null,
  topic text not null,
  destination text not null,
  entity_id text not null
) with (vacuum_truncate = off);

alter table pushbox.destination
  drop column drained_at,
  -- False once it has left the config.
  add column installed boolean not null default true,
  -- What the last reading of the switch found, and since when the mirror has been on with no break.
  add column switch_reading text,
  add column on_since timestamptz,
  -- The relay has found the same at each reading up to the heartbeat's, which therefore extends this row's times.
  add column follows_heartbeat boolean not null default false;

-- A topic's way to one destination.
create table pushbox.route (
  topic text not null,
  destination text not null,
  endpoint integer not null,
  -- Events from before this time go only when they are backfilled.
  since timestamptz not null,
  scanned_to timestamptz,
  long_scanned_to timestamptz,
  scan_cursor jsonb,
  primary key (topic, destination)
);
insert into pushbox.route (topic, destination, endpoint, since, scanned_to, long_scanned_to)
select t.name, t.destination, e.id, t.installed_at, t.scanned_to, t.long_scanned_to
from pushbox.topic t join pushbox.endpoint e using (destination);

-- The times of source rows that fail. Scans go past them, and try them again in turn.
create table pushbox.bad_row (
  topic text not null,
  destination text not null,
  source integer not null,
  at timestamptz not null,
  fault text not null,
  tried_at timestamptz not null,
  primary key (topic, destination, source, at),
  foreign key (topic, destination) references pushbox.route on update cascade on delete cascade
);
create index bad_row_turn on pushbox.bad_row (topic, destination, tried_at, at);

-- A topic's row stays for as long as the database does. `destination` is the first of its destinations.
alter table pushbox.topic
  drop column scanned_to, drop column long_scanned_to, drop column scan_cursor,
  -- Its own name, the one that it was renamed to, or null once it has left the config.
  add column goes_by text,
  add column date_style text not null default 'ISO, MDY',
  add column blank_rows boolean not null default false,
  add column report_to text,
  add column report_on pushbox.state[];
update pushbox.topic set goes_by = name;

-- The row that each id posted to ingest became. The row's id is null only within the transaction that inserts it.
create table pushbox.posted_row (topic text not null, id text not null, row_id text, primary key (topic, id));

-- Which of the optional columns a source has.
alter table pushbox.source drop column has_snapshot, drop column has_requires, add column columns text[] not null default '{}';

-- A breaker is a topic's at one endpoint, and has a row only while calls fail.
create table pushbox.upgrade_breaker as table pushbox.breaker;
drop table pushbox.breaker;
create table pushbox.breaker (
  endpoint integer not null,
  topic text not null,
  failed_tasks bigint[] not null default '{}',
  failing_since timestamptz not null,
  open_until timestamptz,
  openings integer not null default 0,
  -- The endpoint has answered another topic well since, so the blame is this topic's alone.
  alone boolean not null default false,
  primary key (endpoint, topic)
) with (vacuum_truncate = off);
insert into pushbox.breaker (endpoint, topic, failing_since, open_until, openings)
select r.endpoint, r.topic, now(), b.open_until, b.openings
from pushbox.upgrade_breaker b join pushbox.route r using (destination) where b.open_until is not null;

-- The public views keep their grants and dependants, and get their new definitions later in this transaction.
create or replace view pushbox.tasks as
select null::text as key, null::text as topic, null::text as destination, null::text as state, null::integer as attempts,
  null::timestamptz as next_attempt_at, null::text as last_error, null::text as blocked_by, null::text as error_code,
  null::uuid as event_id, null::integer as revision, null::timestamptz as created_at, null::timestamptz as finished_at,
  null::timestamptz as delivered_at;
create or replace view pushbox.attempts as
select null::text as key, null::text as topic, destination, number as attempt, event_id, started_at, duration_ms, outcome,
  status, code, receipt, message, warnings
from pushbox.attempt;

drop table pushbox.task, pushbox.upgrade_change, pushbox.upgrade_position, pushbox.upgrade_breaker;
drop index pushbox.upgrade_row_work;
do $$
declare
  v_function regprocedure;
begin
  for v_function in
    select oid from pg_proc where pronamespace = 'pushbox'::regnamespace and proname not in ('enqueue', 'register')
  loop
    begin
      execute format('drop function %s', v_function);
    exception when dependent_objects_still_exist then
      -- A view or a trigger of the application uses it.
    end;
  end loop;
end $$;

drop type pushbox.source_event;
-- One id of a source. `digests` has one for each row that was read, and `in_period` for those in the period asked for.
create type pushbox.source_event as (
  id text, changed_at timestamptz, snapshot jsonb, requires text, order_key text, deliver_at timestamptz, subject text,
  tenant text, digests bigint[], in_period bigint[], error jsonb
);

-- The arguments of the functions that open a task, end one, and record an attempt.
create type pushbox.opening as (
  id bigint, event bigint, event_id uuid, endpoint integer, destination text, topic text, lane pushbox.lane,
  due_at timestamptz, expires_at timestamptz, order_key text, turn bigint, requires text, blocked boolean, failures integer
);
create type pushbox.ending as (
  id bigint, state pushbox.state, code text, message text, fields jsonb, receipt text, generation integer, revision integer
);
create type pushbox.result as (
  id bigint, generation integer, revision integer, "eventId" uuid, attempt integer, endpoint integer, topic text,
  probe boolean, outcome text, "delayMs" float8, "waitMs" float8, refused boolean, receiver text, "durationMs" integer, status integer,
  code text, receipt text, message text, warnings text[]
);

-- A transaction that is open now may still run the old `enqueue`, which inserts into `pushbox.task`.
-- A later migrate drops this function and its trigger.
create view pushbox.task as
select null::text as destination, null::text as topic, null::text as key, null::jsonb as data, null::timestamptz as created_at,
  null::timestamptz as occurred_at, null::timestamptz as due_at, null::timestamptz as expires_at;
do $$ begin
  if to_regprocedure('pushbox.enqueue(text, text, jsonb)') is null then return; end if;
  create function pushbox.upgrade_enqueue() returns trigger language plpgsql as $body$
  begin
    if pushbox.enqueue(new.topic::varchar, substr(new.key, length(new.topic) + 2), new.data) then return new; end if;
    if current_setting('transaction_isolation') <> 'read committed' then raise unique_violation; end if;
    return null;
  end $body$;
  create trigger upgrade_enqueue instead of insert on pushbox.task for each row execute function pushbox.upgrade_enqueue();
end $$;
