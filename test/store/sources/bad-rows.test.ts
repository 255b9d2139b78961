import { expect, test } from 'vitest';
import { TOPICS, world } from '../../support/world.ts';

const orderFrom = (source, more = {}) => ({ order: { destination: 'partner', source, ...more } });
const BY_PRICE = 'select id, done_at as changed_at from orders where price::numeric > 0';
const TWO_BAD =
  "insert into orders select n, case when n in (7, 8) then 'Zhang San' else '1' end, clock_timestamp() from generate_series(1, 20) n, pg_sleep(0.001 + 0 * n)";
const timeOf = (w, id) =>
  w.value(`select to_char(done_at at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"') from orders where id = $1`, [
    id,
  ]);

test("rows that fail in the source's conditions are named by their time, and taken when they are mended, however late", async () => {
  const w = await world({ topics: orderFrom(BY_PRICE) });
  await w.sql(TWO_BAD);

  expect((await w.scan()).order).toMatchObject({ state: 'done', recovered: 18 });
  await w.travel('10 days');
  await w.scan();

  const [{ problem }] = await w.problems('order');
  expect(problem).toContain(
    `changed_at ${await timeOf(w, 7)} fails with DatabaseError SQLSTATE 22P02, as do rows of 1 other`,
  );
  expect(problem + w.logs).not.toContain('Zhang');
  await w.sql("update orders set price = '5' where id = 7; delete from orders where id = 8");
  expect((await w.scan()).order.recovered).toBe(1);
  expect(await w.problems('order')).toEqual([]);
});

test.for([{}, { mode: 'latest' }])(
  'such a row is registered as a dead task, and its batch goes on: %o',
  async (mode) => {
    const w = await world({ topics: orderFrom(BY_PRICE, mode) });
    await w.sql(TWO_BAD);

    expect(await w.register('order', 6, 7, 9)).toBe('registered');

    expect(await w.count("state = 'pending'")).toBe(2);
    expect(await w.task('order:7')).toMatchObject({ state: 'dead', error_code: 'source_row' });
    expect((await w.operate('preview', { topic: 'order', id: '7' })).error).toContain('"Zhang San"');
    await w.sql("update orders set price = '5'");
    await w.scan();
    expect(await w.count("state = 'pending'")).toBe(20);
  },
);

test('a row whose changed_at fails becomes a dead task, and the scan finds the others by their ids', async () => {
  const w = await world({ topics: orderFrom('select id, price::timestamptz as changed_at from orders') });
  await w.sql(`insert into orders select n, case n when 550 then '0000-00-00' when 2 then '2020-01-01Z' else now()::text end
    from generate_series(1, 600) n`);

  expect((await w.scan()).order.state).toBe('done');

  expect([await w.count("state = 'pending'"), (await w.task('order:550')).state]).toEqual([598, 'dead']);
});

test('a row that fails in a volatile function is gone past, and becomes a dead task once that is stable', async () => {
  const w = await world({
    init: 'create function spec(price text) returns jsonb language plpgsql as $$ begin return price::numeric; end $$',
    topics: orderFrom('select id, done_at as changed_at, spec(price) as snapshot from orders'),
  });
  await w.sql(TWO_BAD);
  expect((await w.scan()).order).toMatchObject({ recovered: 18, error: expect.stringContaining('22P02') });

  await w.sql('alter function spec stable');

  expect((await w.scan()).order.error).toBeUndefined();
  expect((await w.task('order:7')).state).toBe('dead');
});

const BY_NUMBER = `select price::integer as id, done_at as changed_at, to_jsonb(100 / (id - 9)) as snapshot from orders`;
const NUMBERED = `${TWO_BAD}; update orders set price = id where price = '1'`;

test.for([{}, { mode: 'latest' }])('a row whose id fails stops only itself, however old it is: %o', async (mode) => {
  const w = await world({ topics: orderFrom(BY_NUMBER, mode) });
  await w.sql(`${NUMBERED}; insert into orders values (30, 'old', '2020-01-01Z'), (31, 'no event', null)`);

  expect([await w.register('order', 1, 2, 'abc'), await w.register('order', 99)]).toEqual(['registered', 'unchanged']);
  expect((await w.scan()).order).toMatchObject({ state: 'done', recovered: 16 });

  expect([await w.count("state = 'pending'"), await w.count()]).toEqual([17, 18]);
  expect([(await w.task('order:10')).data, (await w.task('order:9')).state]).toEqual([100, 'dead']);
  expect(await w.problems('order')).toMatchObject([{ problem: expect.stringContaining(await timeOf(w, 7)) }]);
  await w.sql('update orders set price = id where id in (7, 8)');
  expect((await w.scan()).order.recovered).toBe(2);
  expect(await w.problems('order')).toEqual([]);
});

test("an id is not computed for a row that the source's conditions leave out", async () => {
  const source = `${BY_NUMBER} join people p using (id) where p.weight > 0`;
  const w = await world({ topics: orderFrom(source) });
  await w.sql(`${NUMBERED}; insert into people values (1, 60), (7, 0)`);

  expect([await w.register('order', 1, 7), await w.keys()]).toEqual(['registered', ['order:1']]);
});

test('an id that shares its time with one that fails is not taken for missing, and goes once that is mended', async () => {
  const w = await world({ topics: orderFrom(BY_NUMBER) });
  await w.sql("insert into orders values (1, '1', now()), (2, 'two', now()), (3, '3', now())");

  await w.register('order', 1);
  await w.scan();
  expect(await w.task('order:1')).toMatchObject({ state: 'dead', error_code: 'source_row' });

  await w.sql('update orders set price = id');
  await w.scan();
  expect(await w.count("state = 'pending'")).toBe(3);
});

test('an error in a part that is computed whole stops the topic, blames no row, and loses nothing', async () => {
  const w = await world({ topics: orderFrom(`with whole as materialized (${BY_PRICE}) table whole`) });
  await w.sql(TWO_BAD);

  expect([(await w.scan()).order.state, await w.register('order', 1)]).toEqual(['failed', 'failed:22P02']);
  expect([await w.keys(), await w.problems('order')]).toMatchObject([[], { 0: { subject: 'order' } }]);

  await w.travel('10 days');
  await w.sql("update orders set price = '5'");
  expect((await w.scan()).order.recovered).toBe(20);
});

test('however many rows fail, the scan gets past them, and tries them again in turn', async () => {
  const w = await world({ topics: orderFrom(BY_PRICE) });
  // As earlier scans would have noted them.
  await w.sql(`
    insert into orders select n, 'none', now() + n * interval '1 microsecond' from generate_series(101, 1200) n;
    insert into pushbox.bad_row select 'order', 'partner', 0, done_at, 'a fault', now() from orders;
    update orders set price = '5' where id between 601 and 610 or id = 101;
    select pg_sleep(0.002); ${TWO_BAD}`);

  expect((await w.scan()).order).toMatchObject({ state: 'done', recovered: 19 + 10 });
  await w.sql("update orders set price = '5' where id in (102, 700)");

  expect((await w.scan()).order).toMatchObject({ recovered: 1, error: expect.stringContaining('1089 other') });
  expect(await w.task('order:700')).toMatchObject({ state: 'pending' });
});

test('a renamed topic keeps the rows that its scan went past', async () => {
  const w = await world({ topics: orderFrom(BY_PRICE) });
  await w.sql(TWO_BAD);
  await w.scan();
  await w.travel('10 days');
  await w.scan();

  await w.install({ sale: orderFrom(BY_PRICE).order });
  await w.sql("update orders set price = '5'");

  expect((await w.scan()).sale.recovered).toBe(2);
});

test.for([
  ['its snapshot', 'select id, done_at as changed_at, to_jsonb(slow(id)) as snapshot from orders', ['order:7']],
  ["the source's conditions", 'select id, done_at as changed_at from orders where slow(id)', []],
])('a row that is too slow in %s stops only itself', async ([, source, dead]) => {
  const w = await world({
    init: `create function slow(id integer) returns boolean language plpgsql stable as $$
      begin if id = 7 then raise query_canceled; end if; return true; end $$`,
    topics: orderFrom(source),
  });
  await w.sql(TWO_BAD);

  const { order } = await w.scan();

  expect(await w.count("state = 'pending'")).toBe(19);
  expect((await w.sql("select key from pushbox.tasks where state = 'dead'")).map(({ key }) => key)).toEqual(dead);
  expect(order.error ?? (await w.task('order:7')).last_error).toContain('57014');
});

test("a row whose changed_at lies ahead is sent when it is registered, since the application's clock may be ahead", async () => {
  const w = await world({ topics: { order: TOPICS.order } });
  await w.sql("insert into orders (id, done_at) values (1, now() + '8 hours'), (2, now() + '8 hours')");

  await w.register('order', 1);
  expect((await w.task('order:1')).phase).toBe('ready');

  await w.travel('9 hours');
  await w.scan();
  expect(await w.keys()).toEqual(['order:1', 'order:2']);
});
