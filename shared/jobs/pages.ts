/** The items of one transaction. Few enough that live traffic never waits long for their locks. */
export const PAGE = 500;
/** How many task or event numbers one statement of a count covers. */
const RANGE = 50_000;

/** A job that is being counted. */
export interface Count<Cursor> {
  id: string;
  cursor: Cursor;
  /** How many it has gone past. */
  badRows: number;
}

/** The numbers that a count has yet to cover. */
export interface Range {
  after: number;
  through: number;
}

export function nextRange({ after, through }: Range): { to: number; next?: Range } {
  const to = Math.min(after + RANGE, through);
  return { to, next: to < through ? { after: to, through } : undefined };
}
