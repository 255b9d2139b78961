import type { ResolvedDestination } from '../config/resolve.ts';
import type { Database } from '../postgres/database.ts';
import type { ClaimedTask } from './claim.ts';

/** How an attempt ended. Its text is already redacted. */
export interface Outcome {
  /** `held` gives the attempt back. */
  outcome: 'delivered' | 'skipped' | 'retry' | 'dead' | 'held';
  delayMs?: number;
  refused?: boolean;
  /** What the attempt says of the receiver. `busy` is a 429, which spends no attempt. Absent when no call was made. */
  receiver?: 'up' | 'down' | 'busy';
  /** How long a busy receiver is left alone. */
  waitMs?: number;
  durationMs?: number;
  status?: number;
  code?: string;
  receipt?: string;
  message?: string;
  warnings?: string[];
}

export interface Attempted<Task extends ClaimedTask = ClaimedTask> {
  task: Task;
  outcome: Outcome;
}

/** Records attempts that one claim began. */
export async function record(
  db: Database,
  { name, breaker }: ResolvedDestination,
  attempts: Attempted[],
): Promise<void> {
  const results = attempts.map(({ task, outcome }) => {
    const { task: id, generation, revision, eventId, attempt, endpoint, storedTopic: topic, probe } = task;
    return { ...outcome, id, generation, revision, eventId, attempt, endpoint, topic, probe };
  });
  await db.query('select pushbox.record($1, $2, $3, $4, $5, $6)', [
    name,
    attempts[0]?.task.startedAt,
    JSON.stringify(results),
    breaker ? breaker.failures : null,
    breaker ? `${breaker.cooldown} ms` : null,
    attempts[0]?.task.holder,
  ]);
}
