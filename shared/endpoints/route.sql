create or replace function pushbox.is_customer(p_endpoint integer) returns boolean
language sql immutable parallel safe as $$ select p_endpoint >= 1000000 $$;

-- Whether a task that failed with this code is the operator's to mend. At a customer's endpoint, only what made no call is.
create or replace function pushbox.needs_operator(p_endpoint integer, p_code text) returns boolean
language sql immutable parallel safe as $$
  select not pushbox.is_customer(p_endpoint) or coalesce(p_code in (
    'body_failed', 'request_failed', 'classify_failed', 'unsendable', 'unknown_topic', 'source_row', 'worker_lost', 'proxy_failed'
  ), false)
$$;

-- The line that a task waits in. Until it is routed, that is its tenant's own, since two tenants may use one order key.
create or replace function pushbox.line_key(p_endpoint integer, p_tenant text, p_order_key text) returns text
language sql stable as $$
  select case when p_order_key is not null and p_endpoint = any(pushbox.routing_endpoints())
    then coalesce(to_json(p_tenant)::text, '""') || '/' || p_order_key else p_order_key end
$$;

-- Gives each due task of a stream at an `endpoints()` destination's own endpoint a task at every matching endpoint of its
-- tenant, and ends it. It stays behind with the code 'routed', which no view shows, as what a source's scan has covered.
-- Returns how many it ended, and the streams that now have work.
create or replace function pushbox.route(p_endpoint integer, p_topic text, p_lane pushbox.lane, p_from timestamptz, p_limit integer)
returns json
language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_hashjoin = off set enable_mergejoin = off set jit = off as $$
declare
  v_commit text := pushbox.commit_lazily();
  v_now timestamptz := pushbox.now();
  v_topic jsonb := pushbox.installed_topics() -> p_topic;
  v_names text[] := array(select jsonb_array_elements_text(coalesce(v_topic -> 'names', jsonb_build_array(p_topic))));
  v_revises boolean := v_topic ->> 'kind' = 'latest';
  v_destination text := (select destination from pushbox.endpoint where id = p_endpoint and routes);
  v_ids bigint[];
  v_work record;
begin
  if v_destination is null or not pushbox.is_on(v_destination) then return null; end if;

  -- From both ends, so that one tenant's mass of events does not keep the next event of another waiting.
  v_ids := array(
    (select id from pushbox.slot where phase = 'ready' and endpoint = p_endpoint and topic = p_topic and lane = p_lane
      and due_at >= p_from order by due_at, id limit p_limit)
    union
    (select id from pushbox.slot where phase = 'ready' and endpoint = p_endpoint and topic = p_topic and lane = p_lane
      and due_at >= p_from order by due_at desc, id desc limit p_limit / 4 + 1));
  v_ids := array(
    select s.id from pushbox.slot s join pushbox.event e on e.id = any(array[s.event])
    where s.id = any(v_ids) and (s.phase = 'ready') is true for update of e, s skip locked);
  if v_revises then
    -- A task that is to be revised may be held by an open `cancel`.
    v_ids := array(
      select s.id from pushbox.slot s where s.id = any(v_ids) and (select count(*) from pushbox.slot where event = s.event)
        = (select count(*) from (select from pushbox.slot where event = s.event for update skip locked) free));
  end if;

  with due as materialized (
    select s.*, e.tenant, e.order_key as event_order_key, e.needs_read, made.tasks, made.endpoints
    from pushbox.slot s join pushbox.event e on e.id = any(array[s.event]), lateral (
      select array_agg(id) as tasks, array_agg(endpoint) as endpoints from (
        select id, endpoint, destination from pushbox.slot where event = s.event
        union all select id, endpoint, destination from pushbox.outcome where event = s.event) t
      where (destination = v_destination and endpoint <> p_endpoint) is true) made
    where s.id = any(v_ids)
  ), matched as materialized (
    select d.*, n.id as target, d.tasks[array_position(d.endpoints, n.id)] as task
    from due d, lateral (
      select id from pushbox.endpoint
      where tenant = d.tenant and sealed is not null and destination = v_destination and (topics is null or topics && v_names)
      offset 0) n
    -- An event that is read again goes to no endpoint that was added since.
    where v_revises or d.tasks is null or n.id = any(d.endpoints)
    order by d.due_at, d.id, n.id
  )
  select
    array(
      select row(
        nextval('pushbox.number'), event, event_id, target, v_destination, p_topic, p_lane, v_now, expires_at, event_order_key,
        case when event_order_key is not null then coalesce(turn, id) end, requires,
        needs_read or (requires is not null and not pushbox.was_delivered(requires, target)), 0)::pushbox.opening
      from matched where task is null) as openings,
    array(select task from matched where task is not null order by task) as known,
    array(select event_id::text from matched where task is not null order by task) as changes,
    array(select turn from matched where task is not null order by task) as turns,
    array(select distinct target from matched) as targets,
    array(
      select case when tasks is not null or id in (select id from matched) then pushbox.ending(id, 'delivered', 'routed')
        else pushbox.ending(id, 'skipped', 'no_endpoint', case when tenant is null then '{"why": "no_tenant"}'::jsonb end) end
      from due) as endings
  into v_work;

  perform pushbox.open_tasks(v_work.openings, v_now);
  if v_revises then
    perform pushbox.revise(v_work.known, v_work.changes, true, p_lane);
    -- A revision has had its turn since it was captured, and later events of its line may be waiting to be routed.
    update pushbox.slot s set turn = k.turn from unnest(v_work.known, v_work.turns) k (id, turn)
    where s.id = any(array[k.id]) and (s.turn > k.turn) is true;
  elsif v_work.known <> '{}' then
    perform pushbox.unblock(array(select id from pushbox.slot where id = any(v_work.known) for update skip locked));
  end if;
  perform pushbox.finish(v_work.endings);

  return json_build_object('count', cardinality(v_ids), 'streams', pushbox.open_streams((
    select json_agg(json_build_object('endpoint', target, 'topic', p_topic, 'lane', p_lane, 'dueAt', '-infinity'))
    from unnest(v_work.targets) target)));
end $$;

-- The task by which an event was routed, as its source sees it: blocked while a task made from it waits for a new read.
create or replace function pushbox.routed_task(p_event bigint, p_endpoint integer) returns table (id bigint, state pushbox.state)
language sql stable as $$
  select o.id, case when exists (
    select from pushbox.slot s join pushbox.event e on e.id = any(array[s.event])
    where s.event = p_event and (s.destination = o.destination and s.phase = 'blocked' and e.needs_read) is true
  ) then 'blocked' else o.state end
  from pushbox.outcome o
  where p_endpoint = any(pushbox.routing_endpoints()) and o.event = p_event and (o.endpoint = p_endpoint and o.code = 'routed') is true
$$;

-- Those of the given streams, or of all, that have work and are not held.
create or replace function pushbox.open_streams(p_streams json, p_all boolean default false) returns json
language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_hashjoin = off set enable_mergejoin = off set jit = off as $$
declare
  v_now timestamptz := pushbox.now();
begin
  return (
    select json_agg(json_build_object(
      'destination', destination, 'endpoint', endpoint, 'topic', topic, 'lane', lane, 'dueAt', due_at, 'id', id::text))
    from (select * from pushbox.stream_heads() where p_all union all select * from pushbox.stream_heads(p_streams)) h
    where pushbox.stream_opens_at(destination, endpoint, topic, lane) <= v_now);
end $$;
