-- Endpoints that are added at run time. Their ids lie above those of the destinations' own, so an id tells the two apart.
create sequence pushbox.customer_number as integer start 1000000;

alter table pushbox.endpoint
  -- The own endpoint of an `endpoints()` destination. Its tasks are routed to customers' endpoints, and never sent.
  add column routes boolean not null default false,
  add column created_at timestamptz,
  add column description text,
  -- Null for all of the destination's topics.
  add column topics text[],
  -- The URL's origin, for searches. Its path and query may be a credential.
  add column masked_url text,
  -- The URL, the headers and the secrets, encrypted. `key_id` and `key_version` name the key in SSM.
  add column sealed text,
  add column key_id text,
  add column key_version bigint,
  -- Rises with each change, so that the answer to a call from before it decides nothing.
  add column revision integer not null default 1,
  -- The first failed call since the last delivery.
  add column failing_since timestamptz,
  -- How many test calls it has had in the minute from `tests_since`.
  add column tests integer not null default 0,
  add column tests_since timestamptz,
  add column disabled_at timestamptz,
  add column disabled_for text check (disabled_for in ('gone', 'failing', 'manual', 'removed'));

create unique index endpoint_name on pushbox.endpoint (name) where name is not null;
create index endpoint_tenant on pushbox.endpoint (tenant, destination) where sealed is not null;
