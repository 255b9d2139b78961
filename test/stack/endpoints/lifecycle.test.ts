import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { gate } from '../../support/shared-stack.ts';
import { queueDepth, rows } from '../../support/stack.ts';
import { eventually } from '../../support/store.ts';
import { shareCustomers } from './support.ts';

const site = shareCustomers(`{
  destinations: {
    customers: endpoints({ retry: [], timeout: '1m', maxPerTenant: 2 }),
    ours: webhook({ url: 'https://ours.example/' }),
  },
  topics: {
    paid: { destination: 'customers', report: { to: 'ended', on: ['discarded'] } },
    ended: { destination: 'ours' },
  },
}`);
const sql = (text, ...values) => rows(site.stack, text, values);
const operate = (...call) => site.stack.operate(...call);
const verify = (secret, { body, headers }) => new Webhook(secret).verify(body, headers);
const reportsOf = ({ id }) =>
  site.stack.receiver.calls
    .map(({ json }) => json)
    .filter(({ type, data }) => type === 'ended' && data.endpoint === id)
    .map(({ data }) => data);
let sent = 0;

/** Enqueues an event for an endpoint, and returns its call once the task has ended. */
async function send(endpoint) {
  const id = `e${String(++sent).padStart(3, '0')}`;
  await site.enqueue('paid', id, { tenant: endpoint.tenant });
  await eventually(async () =>
    expect((await endpoint.tasks()).at(-1)).toMatchObject({ key: `paid:${id}`, finished_at: expect.any(Date) }),
  );
  return endpoint.calls().find(({ json }) => json.data.id === id);
}

async function dump() {
  const tables = await sql("select tablename from pg_tables where schemaname = 'pushbox'");
  const all = await Promise.all(tables.map(({ tablename }) => sql(`select t::text from pushbox.${tablename} t`)));
  return JSON.stringify(all) + site.stack.logs.join('\n');
}

describe('secrets', () => {
  test('each endpoint is signed with its own, generated or imported, and with the earlier ones after rotations', async () => {
    const imported = `whsec_${Buffer.alloc(24, 'imported').toString('base64')}`;
    const [first, second] = [await site.add('s1'), await site.add('s2', { secret: ` ${imported}\n` })];
    const call = await send(first);
    expect(verify(first.secret, call)).toMatchObject({ type: 'paid' });
    expect(() => verify(imported, call)).toThrow();
    expect(() => verify(site.stack.secret, call)).toThrow();
    verify(imported, await send(second));

    const { secret, previousUntil } = await operate('rotateEndpointSecret', { id: first.id });
    const again = await operate('rotateEndpointSecret', { id: first.id });
    const after = await send(first);
    for (const each of [again.secret, secret, first.secret]) verify(each, after);
    expect((Date.parse(previousUntil) - Date.now()) / 3_600_000).toBeCloseTo(24, 0);
  });

  test('neither the database nor the log holds one, though the receiver echoes them', async () => {
    const token = 'Zq81xKw77PvM3nB0';
    const endpoint = await site.add('echoed', { headers: { 'X-Api-Key': 'plain words here' } });
    await operate('updateEndpoint', { id: endpoint.id, url: `${endpoint.url}/${token}/silent-garden?key=${token}x` });
    endpoint.answer(({ headers, path }) => ({
      status: 400,
      body: `refused ${headers['x-api-key']} at ${path} for ${endpoint.secret}`,
    }));
    expect((await send(endpoint)).headers['x-api-key']).toBe('plain words here');

    const stored = await dump();
    expect(stored).toContain('refused');
    for (const secret of [token, 'garden', 'plain words here', endpoint.secret.slice(6), site.stack.secret.slice(6)])
      expect(stored).not.toContain(secret);
  });

  test('the key can be rotated, and a row that an earlier key sealed still works', async () => {
    const endpoint = await site.add('rekeyed');
    const [before] = await sql('select sealed, key_id, key_version from pushbox.endpoint where name = $1', endpoint.id);
    await expect(operate('setSecret', { destination: 'customers', secret: 'hunter2' })).rejects.toThrow(
      /32 random characters/,
    );
    for (const secret of ['0123456789abcdef'.repeat(2), 'fedcba9876543210'.repeat(2)])
      await operate('setSecret', { destination: 'customers', secret });
    expect(await sql('select from pushbox.endpoint where key_id = $1', before.key_id)).toEqual([]);
    verify(endpoint.secret, await send(endpoint));

    await sql(
      'update pushbox.endpoint set (sealed, key_id, key_version) = ($2, $3, $4) where name = $1',
      endpoint.id,
      ...Object.values(before),
    );
    verify(endpoint.secret, await send(endpoint));
  });

  test('a key that was stored again under another version can be rotated, and a row that stays closed is named', async () => {
    const [kept, broken] = [await site.add('restored'), await site.add('restored')];
    const setKey = (secret) => operate('setSecret', { destination: 'customers', secret: secret.repeat(4) });
    const versions = () => sql('select distinct key_version from pushbox.endpoint where name is not null');
    await setKey('abcd1234');
    const before = await versions();
    await sql('update pushbox.endpoint set key_version = 77 where name is not null');
    await setKey('abcd1234');
    expect(await versions()).toEqual(before);

    await sql('update pushbox.endpoint set key_version = 77 where name is not null');
    await sql("update pushbox.endpoint set sealed = 'broken' where name = $1", broken.id);
    expect((await setKey('efgh5678')).warning).toContain(`${broken.id} cannot be decrypted`);
    verify(kept.secret, await send(kept));
    await operate('removeEndpoint', { id: broken.id });
    await sql('delete from pushbox.problem');
  });
});

describe("a customer's outage", () => {
  test("is not the operator's problem, and leaves the DLQ empty", async () => {
    const endpoint = await site.add('down');
    endpoint.answer(() => 500);
    await send(endpoint);
    const { queueUrl, dlqUrl } = site.stack.destinations.customers;
    await eventually(async () => expect(await queueDepth(site.stack, queueUrl)).toBe(0));
    expect(await queueDepth(site.stack, dlqUrl)).toBe(0);
    expect((await operate('status', {})).problems).toEqual([]);
    expect(await operate('showEndpoint', { id: endpoint.id })).toMatchObject({ state: 'failing' });

    endpoint.answer(() => 200);
    await send(endpoint);
    expect(await operate('showEndpoint', { id: endpoint.id })).toMatchObject({ state: 'active', failingSince: null });
  });

  test('an endpoint takes five tests a minute, however they race', async () => {
    const [eager, other] = [await site.add('testing'), await site.add('testing')];
    const call = ({ id }) =>
      operate('testEndpoint', { id }).then(
        ({ status }) => status,
        ({ code }) => code,
      );
    expect((await Promise.all(Array(6).fill(eager).map(call))).sort()).toEqual([...Array(5).fill(200), 'rate_limited']);
    expect([eager.calls().length, await call(other)]).toEqual([5, 200]);

    await sql("update pushbox.endpoint set tests_since = tests_since - interval '1 minute' where name = $1", eager.id);
    expect(await call(eager)).toBe(200);
  });

  test('a 410 disables the endpoint with one report, and what follows is skipped with no call', async () => {
    const endpoint = await site.add('gone');
    endpoint.answer(() => 410);
    await send(endpoint);
    expect(await send(endpoint)).toBeUndefined();
    expect((await endpoint.tasks()).map(({ error_code }) => error_code)).toEqual(['http_410', 'endpoint_disabled']);
    await site.stack.waitUntilIdle();
    expect(reportsOf(endpoint)).toMatchObject([{ state: 'disabled', code: 'gone', tenant: 'gone' }]);

    endpoint.answer(() => 200);
    expect(await operate('testEndpoint', { id: endpoint.id })).toMatchObject({ delivered: true, status: 200 });
    expect(verify(endpoint.secret, endpoint.calls().at(-1))).toMatchObject({ type: 'pushbox.test' });
    expect(await operate('setEndpointEnabled', { id: endpoint.id, enabled: true })).toMatchObject({
      state: 'active',
      changed: true,
    });
    expect(await send(endpoint)).toBeDefined();
  });

  test('five days of failures disable it, and four do not', async () => {
    const endpoint = await site.add('failing');
    endpoint.answer(() => 404);
    const states = [];
    for (const days of [4, 5]) {
      await sql(
        "update pushbox.endpoint set failing_since = now() - $2 * interval '24 hours' where name = $1",
        endpoint.id,
        days,
      );
      await send(endpoint);
      states.push((await operate('showEndpoint', { id: endpoint.id })).state);
    }
    expect(states).toEqual(['failing', 'disabled']);
    await eventually(() => expect(reportsOf(endpoint)).toMatchObject([{ state: 'disabled', code: 'failing' }]));
  });
});

describe('managing', () => {
  test('removing an endpoint ends what it has left, and erases its URL', async () => {
    const endpoint = await site.add('leaving');
    endpoint.answer(() => 400);
    await send(endpoint);
    endpoint.answer(() => ({ status: 429, headers: { 'retry-after': '3600' } }));
    await site.enqueue('paid', 'waits', { tenant: 'leaving' });
    await eventually(async () => expect((await endpoint.tasks())[1]).toMatchObject({ error_code: 'http_429' }));

    expect(await operate('removeEndpoint', { id: endpoint.id })).toMatchObject({ ended: 2 });
    await endpoint.settles('discarded', 'skipped');
    expect(await sql('select sealed, masked_url from pushbox.endpoint where name = $1', endpoint.id)).toEqual([
      { sealed: null, masked_url: null },
    ]);
    await expect(operate('setEndpointEnabled', { id: endpoint.id, enabled: true })).rejects.toMatchObject({
      code: 'not_found',
    });
  });

  test('a call that dies after its endpoint was removed does not stay dead, with its data', async () => {
    const endpoint = await site.add('mid-call');
    const reply = gate();
    endpoint.answer(() => reply.opened.then(() => 400));
    await site.enqueue('paid', 'mid-call', { tenant: 'mid-call' });
    await eventually(() => expect(endpoint.calls()).toHaveLength(1));
    await operate('removeEndpoint', { id: endpoint.id });
    reply.open();
    await site.stack.waitUntilIdle();

    await site.stack.scan();
    expect(await endpoint.tasks()).toMatchObject([{ state: 'discarded', error_code: 'http_400' }]);
  });

  test('a search finds an endpoint by its URL as that was typed', async () => {
    const url = 'https://Bücher.example/Hooks/größe?token=Zq81xKw77PvM3nB0';
    const { id } = await site.add('org/7', { url });
    await site.add('org/8', { url: 'https://bücher.example/other' });
    const find = async (search) => (await operate('listEndpoints', { search })).endpoints.map((each) => each.id);
    for (const search of [url, 'bücher.example/hooks', '/hooks/größe', ' ORG/7'])
      expect(await find(search), search).toEqual([id]);
    expect(await find('bücher.example')).toHaveLength(2);
    expect(await find(' ')).toContain(id);
  });

  test("a tenant reads its receiver's words in an attempt, and not those of the application's code", async () => {
    const endpoint = await site.add('curious');
    endpoint.answer(() => ({ status: 400, body: 'no' }));
    await send(endpoint);
    const read = async (caller) =>
      (await operate('listEndpointAttempts', { id: endpoint.id }, caller)).attempts[0].message;
    expect(await read({ tenant: 'curious' })).toBe('no');
    for (const [outcome, code] of [
      ['skipped', 'skipped'],
      ['retry', 'body_failed'],
    ]) {
      await sql(
        'update pushbox.attempt set (outcome, code, status) = ($2, $3, null) where endpoint = (select id from pushbox.endpoint where name = $1)',
        endpoint.id,
        outcome,
        code,
      );
      expect([await read({ tenant: 'curious' }), await read()]).toEqual([null, 'no']);
    }
  });

  test('attempts come newest first, in pages that miss none', async () => {
    const endpoint = await site.add('busy');
    await sql("select pushbox.enqueue('paid', 'b' || n, '{}'::jsonb, tenant => 'busy') from generate_series(1, 9) n");
    await endpoint.settles(...Array(9).fill('delivered'));
    const seen = [];
    for (let page = {}; seen.length === 0 || page.next; seen.push(...page.attempts))
      page = await operate('listEndpointAttempts', { id: endpoint.id, limit: 2, after: page.next });
    expect(new Set(seen.map(({ key }) => key)).size).toBe(9);
    expect(seen.map(({ startedAt }) => startedAt)).toEqual(
      seen
        .map(({ startedAt }) => startedAt)
        .sort()
        .reverse(),
    );
  });

  test.each([
    [{ url: 'http://customer.example/' }, /must begin with https/],
    [{ url: 'https://0x7f.1/' }, /private or special/],
    [{ url: `https://customer.example/${'a'.repeat(2048)}` }, /longer than 2048/],
    [{ headers: { 'Webhook-Signature': 'x' } }, /cannot be replaced/],
    [{ topics: ['ended'] }, /The topics are: paid\.$/],
    [{ secret: 'whsec_c2hvcnQ=' }, /demands 24 to 64/],
    [{ destination: 'ours' }, /has one URL/],
    [{ topic: 'paid' }, /must not have the field topic/],
  ])('refuses with $1', async (fields, message) => {
    await expect(site.add('refused', fields)).rejects.toThrow(message);
  });

  test('a tenant gets no more endpoints than its limit, even when they are added at once', async () => {
    const results = await Promise.allSettled([1, 2, 3].map(() => site.add('greedy')));
    expect(results.flatMap(({ reason }) => reason?.message ?? [])).toEqual([
      'A tenant can have at most 2 endpoints. Remove one first.',
    ]);
  });
});
