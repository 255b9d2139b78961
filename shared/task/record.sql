-- sending → pending. Returns the tasks that it changed.
-- The outcome 'held' and a 429 give the attempt back. A `latest` task that changed during its call goes once more.
create or replace function pushbox.retry(p_results pushbox.result[], p_holder uuid default null) returns bigint[]
language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_hashjoin = off set enable_mergejoin = off set jit = off as $$
declare
  v_now timestamptz := pushbox.now();
  v_ids bigint[];
  v_topics text[];
begin
  with retried as (
    update pushbox.slot s set
      started_at = null, holder = null, due_at = r.due_at, phase = pushbox.phase_at(r.due_at, v_now),
      attempts = case when r.outcome = 'held' or r.throttled then s.attempts - 1
        when r.outcome in ('retry', 'lost') then s.attempts else 0 end,
      failures = s.failures + (r.outcome in ('retry', 'dead', 'lost') and not r.throttled)::integer,
      throttles = case when r.throttled then s.throttles + 1 else 0 end,
      round = s.round + (r.refused is true)::integer,
      delivered_at = case when r.outcome = 'delivered' then v_now else s.delivered_at end,
      code = case r.outcome when 'held' then s.code when 'delivered' then null else r.code end,
      message = case r.outcome when 'held' then s.message when 'delivered' then null when 'lost' then null
        else concat_ws(': ', r.code, r.message) end,
      fields = case r.outcome when 'held' then s.fields end
    from (
      select *, v_now + coalesce("delayMs", 0) * interval '1 millisecond' as due_at, receiver is not distinct from 'busy' as throttled
      from unnest(p_results)) r
    where s.id = any(array[r.id]) and s.generation = r.generation and (s.holder = p_holder) is not false and s.started_at is not null
    returning s.id, s.topic)
  select array_agg(id), array_agg(topic) into v_ids, v_topics from retried;

  if pushbox.topics_with_effects() && v_topics then perform pushbox.note_row_changes(v_ids); end if;
  return coalesce(v_ids, '{}');
end $$;

-- Records a batch's outcomes and attempts. Running it twice changes nothing, so the caller may retry it.
create or replace function pushbox.record(
  p_destination text, p_started_at timestamptz, p_results json, p_threshold integer, p_cooldown interval, p_holder uuid
) returns void
language plpgsql set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off
set enable_hashjoin = off set enable_mergejoin = off set jit = off as $$
declare
  v_results pushbox.result[];
  v_endings pushbox.ending[];
  v_ids bigint[];
  v_trouble boolean;
  v_commit text := pushbox.commit_lazily();
begin
  select array_agg(r),
    array_agg(row(
      id, outcome::pushbox.state, case when outcome <> 'delivered' then code end,
      case when outcome <> 'delivered' then concat_ws(': ', code, message) end, null, receipt, generation, revision
    )::pushbox.ending) filter (where outcome in ('delivered', 'skipped', 'dead')),
    bool_or(receiver in ('down', 'busy') or exists (select from pushbox.breaker b where b.endpoint = r.endpoint))
  into v_results, v_endings, v_trouble from json_populate_recordset(null::pushbox.result, p_results) r;

  v_ids := pushbox.finish(v_endings, p_holder);
  if cardinality(v_ids) < cardinality(v_results) then v_ids := v_ids || pushbox.retry(v_results, p_holder); end if;

  insert into pushbox.attempt (
    task_id, generation, number, event_id, destination, endpoint, started_at, duration_ms, outcome, status, code, receipt,
    message, warnings)
  select id, generation, attempt, "eventId", p_destination, nullif(endpoint, (pushbox.own_endpoints() -> p_destination)::integer),
    p_started_at, "durationMs", outcome, status, code, receipt, message, warnings
  from unnest(v_results) where id = any(v_ids) and outcome <> 'held';

  if v_trouble then
    v_results := array(select r from unnest(v_results) r where id = any(v_ids));
    perform pushbox.throttle(v_results, p_started_at);
    perform pushbox.judge_breakers(v_results, p_threshold, p_cooldown);
  end if;
end $$;
