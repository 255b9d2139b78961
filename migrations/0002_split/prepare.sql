-- Makes the tables of format 2 beside those of format 1, which stay in use until finish.sql.

-- Where an unfinished task stands. `later`: not due yet. `behind`: another task of its order key goes first.
create type pushbox.phase as enum ('ready', 'later', 'behind', 'blocked', 'released');

-- Numbers events and tasks. An event's first task has the event's number.
create sequence pushbox.number;

create table pushbox.event (
  id bigint primary key,
  created_at timestamptz not null,
  occurred_at timestamptz not null,
  deliver_at timestamptz,
  -- It stands erased unless it has occurred anew since.
  erased_at timestamptz,
  -- Format 1 could hold a key once for each destination. All but one of those events have their own number here.
  edition bigint not null default 0,
  -- The number drawn before the source was read, so that an older read cannot replace a newer one.
  read_number bigint,
  -- The source must be read again before this can be sent.
  needs_read boolean not null default false,
  -- Retention has removed the data.
  purged boolean not null default false,
  topic text not null,
  key text not null,
  -- An outbox event's data, or a source event's snapshot.
  data jsonb,
  requires text,
  order_key text,
  subject text,
  tenant text,
  traceparent text,
  constraint event_key unique (key, edition)
);
-- By a hash, so that an erasure can find a subject's events without keeping the subject.
create index event_subject on pushbox.event (hashtextextended(subject, 0)) where subject is not null;

create table pushbox.endpoint (
  id integer generated always as identity primary key,
  destination text not null,
  -- Null for a destination's own endpoint.
  name text,
  tenant text,
  rate float8,
  -- When the rate limit's bucket was, or will be, empty.
  drained_at timestamptz not null default '1970-01-01Z',
  -- The receiver answered 429 then, and asked to be left alone until `wait_until`.
  throttled_at timestamptz,
  wait_until timestamptz,
  -- The calls a second that it took before that, once they have been counted.
  pace float8
);
create unique index endpoint_own on pushbox.endpoint (destination) where name is null;

-- An unfinished task. No index names a column that the claim changes, and half of each page is kept free for that update.
create table pushbox.slot (
  id bigint primary key,
  event bigint not null,
  -- When a pending task may be released, or a blocked one is next re-checked.
  due_at timestamptz not null,
  expires_at timestamptz,
  released_at timestamptz,
  lease_until timestamptz,
  -- Set while a call is under way.
  started_at timestamptz,
  -- The last delivery. A replay keeps it, so that children stay free.
  delivered_at timestamptz,
  -- Its place among the tasks of its order key.
  turn bigint,
  event_id uuid not null,
  -- Marks the release or the claim that holds it, for a caller whose reply was lost.
  holder uuid,
  endpoint integer not null,
  phase pushbox.phase not null,
  lane pushbox.lane not null,
  generation integer not null default 0,
  revision integer not null default 1,
  -- Attempts spent of the current budget; `failures` counts across replays.
  attempts integer not null default 0,
  failures integer not null default 0,
  -- Rises with each definite refusal and each replay, for receivers that drop a repeated request id.
  round integer not null default 0,
  -- How many of its messages in a row reached no dispatcher, and how many of its calls in a row were answered 429.
  lost_messages integer not null default 0,
  throttles integer not null default 0,
  -- The SQS message last seen for this generation, to tell a redrive from a retry.
  receive_count integer,
  probe boolean not null default false,
  destination text not null,
  topic text not null,
  order_key text,
  requires text,
  message_id text,
  -- Why it failed or waits: a code, with the receiver's words or with fields.
  code text,
  message text,
  fields jsonb
) with (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02, autovacuum_analyze_scale_factor = 0.02, vacuum_truncate = off);
create index slot_event on pushbox.slot (event);
create index slot_ready on pushbox.slot (endpoint, topic, lane, due_at, id) where phase = 'ready';
create index slot_later on pushbox.slot (due_at) where phase = 'later';
create index slot_released on pushbox.slot (destination, released_at) where phase = 'released';
create index slot_blocked on pushbox.slot (destination, due_at) where phase = 'blocked';
create index slot_children on pushbox.slot (requires) where phase = 'blocked';
create index slot_expiring on pushbox.slot (destination, expires_at) where expires_at is not null;
create index slot_line on pushbox.slot (endpoint, order_key, (phase = 'behind'), turn) where order_key is not null;

-- A finished task. Its columns mean what the slot's do, and let it become one again.
create table pushbox.outcome (
  id bigint primary key,
  event bigint not null,
  finished_at timestamptz not null,
  expires_at timestamptz,
  released_at timestamptz,
  delivered_at timestamptz,
  turn bigint,
  event_id uuid not null,
  endpoint integer not null,
  state pushbox.state not null,
  lane pushbox.lane not null,
  generation integer not null,
  revision integer not null,
  attempts integer not null,
  failures integer not null,
  round integer not null,
  receive_count integer,
  -- Retention has removed its attempts.
  purged boolean not null default false,
  destination text not null,
  topic text not null,
  order_key text,
  requires text,
  message_id text,
  code text,
  message text,
  fields jsonb
) with (autovacuum_analyze_scale_factor = 0.02);
create index outcome_event on pushbox.outcome (event);
create index outcome_dead on pushbox.outcome (destination, id) include (endpoint, code) where state = 'dead';
create index outcome_line on pushbox.outcome (endpoint, order_key, turn) where state = 'dead' and order_key is not null;
-- What a customer's endpoint has missed. Those have the ids from 1,000,000 on.
create index outcome_missed on pushbox.outcome (endpoint, finished_at) where endpoint >= 1000000 and state in ('dead', 'skipped');
create index outcome_retained on pushbox.outcome (finished_at) where state <> 'dead' and not purged;

-- An order key that has gained or lost a task. Rows are only appended, so no writer waits for another.
create table pushbox.line_change (
  id bigint generated always as identity primary key,
  endpoint integer not null,
  order_key text not null
) with (vacuum_truncate = off);

-- The source rows that a `latest` or group task has covered.
create table pushbox.source_row (task bigint not null, digest bigint not null, primary key (task, digest));

-- How far a group's revision has been expanded.
create table pushbox.expansion (task bigint primary key, revision integer not null, after text not null);

-- The row of the application's table that an event came from.
create table pushbox.table_row (
  event bigint primary key,
  created_at timestamptz,
  -- The zone in which its times are read and written, where its columns have none.
  zone text not null,
  -- False once the row no longer shows this event's progress.
  shown boolean not null default true
);

-- A row that is owed its task's progress, or (with no event) one that could not be taken.
create table pushbox.row_work (
  id bigint generated always as identity primary key,
  event bigint,
  due_at timestamptz not null,
  failing_since timestamptz,
  topic text not null,
  row_id text not null,
  fault text
) with (vacuum_truncate = off);
create index row_work_due on pushbox.row_work (topic, due_at);
create index row_work_row on pushbox.row_work (topic, row_id);

-- The tasks that the old format has changed since they were copied, and how far the copy has come.
create table pushbox.upgrade_change (task bigint not null);
create table pushbox.upgrade_position as select 0::bigint as task;
-- Under a publication of all tables, one with no key refuses every update and delete.
alter table pushbox.upgrade_change replica identity full;
alter table pushbox.upgrade_position replica identity full;

create function pushbox.upgrade_note() returns trigger language plpgsql security definer set search_path = pg_catalog as $$
begin
  insert into pushbox.upgrade_change values (new.id);
  return null;
end $$;

create function pushbox.upgrade_copy(p_ids bigint[]) returns void
language plpgsql set plan_cache_mode = force_custom_plan set enable_seqscan = off set enable_hashjoin = off
set enable_mergejoin = off set jit = off as $$
begin
  insert into pushbox.endpoint (destination) select name from pushbox.destination d
  where not exists (select from pushbox.endpoint e where e.destination = d.name) order by name;
  delete from pushbox.event where id = any(p_ids);
  delete from pushbox.slot where id = any(p_ids);
  delete from pushbox.outcome where id = any(p_ids);
  delete from pushbox.source_row where task = any(p_ids);
  delete from pushbox.expansion where task = any(p_ids);
  delete from pushbox.table_row where event = any(p_ids);
  delete from pushbox.row_work where event = any(p_ids);

  -- Of the tasks that share a key, the newest keeps it. So does a new row whose old task has since got another key.
  update pushbox.event e set edition = e.id from pushbox.task t
  where t.id = any(p_ids) and e.key = t.key and e.edition = 0
    and (e.id < t.id or (select key from pushbox.task where id = e.id) <> e.key);

  with old as materialized (
    select t.*, (select e.id from pushbox.endpoint e where e.destination = t.destination and e.name is null) as endpoint,
      exists (select from pushbox.task newer where newer.key = t.key and newer.id > t.id) as superseded
    from pushbox.task t where t.id = any(p_ids)
  ), events as (
    insert into pushbox.event (id, created_at, occurred_at, edition, needs_read, purged, topic, key, data, requires)
    select id, created_at, occurred_at, case when superseded then id else 0 end, unread, purged, topic, key, data, requires
    from old
  ), slots as (
    insert into pushbox.slot (
      id, event, due_at, expires_at, released_at, lease_until, started_at, delivered_at, event_id, endpoint, phase, lane,
      generation, revision, attempts, failures, round, lost_messages, receive_count, probe, destination, topic, requires,
      message_id, code, message)
    select id, id, due_at, expires_at, case when generation > 0 then 'epoch'::timestamptz end, lease_until,
      case when state = 'sending' then started_at end, delivered_at, event_id, endpoint,
      case when state = 'blocked' then 'blocked' when state <> 'pending' then 'released'
        when due_at > now() then 'later' else 'ready' end::pushbox.phase,
      lane, generation, revision, attempts, failures, round, lapses, receive_count, probe, destination, topic, requires,
      message_id, error_code, last_error
    from old where state in ('pending', 'queued', 'sending', 'blocked')
  ), outcomes as (
    insert into pushbox.outcome (
      id, event, finished_at, expires_at, delivered_at, event_id, endpoint, state, lane, generation, revision, attempts,
      failures, round, receive_count, purged, destination, topic, requires, message_id, code, message)
    select id, id, coalesce(finished_at, due_at), expires_at, delivered_at, event_id, endpoint, state, lane, generation,
      revision, attempts, failures, round, receive_count, purged, destination, topic, requires,
      case when state = 'dead' then message_id end, error_code, last_error
    from old where state in ('delivered', 'skipped', 'dead', 'discarded')
  ), source_rows as (
    insert into pushbox.source_row select distinct id, unnest(marks) from old where marks is not null
  ), expansions as (
    insert into pushbox.expansion
    select id, (expansion ->> 'revision')::integer, expansion ->> 'after' from old where expansion is not null
  ), table_rows as (
    insert into pushbox.table_row
    select id, row_created_at, current_setting('timezone'), row_status is not null from old where row_failures is not null
  )
  insert into pushbox.row_work (event, due_at, topic, row_id)
  select id, now(), topic, substr(key, length(topic) + 2) from old where row_stale;
end $$;

-- Copies a page, and returns whether more is left than finish.sql should do while it holds up the application.
create function pushbox.upgrade_step() returns boolean
language plpgsql set plan_cache_mode = force_custom_plan set lock_timeout = '3s' as $$
declare
  v_ids bigint[];
begin
  perform pg_advisory_xact_lock(hashtext('pushbox.migrate'));
  if to_regclass('pushbox.upgrade_position') is null then return false; end if;
  -- Not with the trigger below: a dispatcher that waited for this table would keep that from its lock on the tasks.
  if to_regclass('pushbox.attempt_endpoint') is null then
    -- Null for a destination's own endpoint.
    alter table pushbox.attempt add column endpoint integer;
    create index attempt_endpoint on pushbox.attempt (endpoint, started_at) where endpoint is not null;
    return true;
  end if;
  v_ids := array(
    select id from pushbox.task where id > (select task from pushbox.upgrade_position) order by id limit 2000);
  if cardinality(v_ids) > 0 then
    update pushbox.upgrade_position set task = v_ids[cardinality(v_ids)];
  end if;
  if cardinality(v_ids) < 2000 then
    with taken as (
      delete from pushbox.upgrade_change where ctid = any(array(select ctid from pushbox.upgrade_change limit 2000))
      returning task)
    select v_ids || array(select task from taken) into v_ids;
  end if;
  perform pushbox.upgrade_copy(v_ids);
  return cardinality(v_ids) > 500;
end $$;

create index upgrade_row_work on pushbox.row_work (event);

revoke all on all tables in schema pushbox from public;
revoke all on all sequences in schema pushbox from public;
revoke all on all functions in schema pushbox from public;

-- Autovacuum gives way only to a lock that has waited a second, and this one holds up no writer meanwhile.
set local lock_timeout = '5s';
lock table pushbox.task in share update exclusive mode;
set local lock_timeout = '700ms';
create trigger upgrade_note after insert or update on pushbox.task for each row execute function pushbox.upgrade_note();
alter table pushbox.task enable always trigger upgrade_note;
