/** The most that a run holds of each thing, however long it goes on. */
export const KEPT = { samples: 120, changes: 400, traces: 40, liveCalls: 2000 };

/** Appends `item`, and drops the oldest if that makes more than `limit`. */
export function keep<Item>(items: Item[], item: Item, limit: number): void {
  if (items.push(item) > limit) items.shift();
}
