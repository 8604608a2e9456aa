// What goes on beside a call, and may outlive it: store operations and the listener.

import type { Action } from '../core/actions.ts';
import { Op } from '../generated/core.js';
import type { Event, StoreOp } from '../generated/types.ts';
import type { Context } from '../options/context.ts';
import { ignore } from './attempt.ts';

export type StoreAnswer = [answered: boolean, found: string | undefined];

export async function operate({ host, runtime }: Context, operation: StoreOp): Promise<string | undefined> {
  const store = host.store ?? runtime.defaultStore;
  const { key } = operation;
  if (operation.op === 'set') return void (await store.set(key, operation.entry));
  const found = await (operation.op === 'get' ? store.get(key) : store.swap(key, operation.expected, operation.next));
  if (typeof (found ?? '') !== 'string') throw new TypeError('a store must give back the string that it was given');
  return found ?? undefined;
}

export function keepAlive({ host }: Context, work: Promise<unknown>): void {
  shield(() => host.waitUntil?.(work));
}

/** A listener that throws or rejects breaks nothing. */
function shield(callback: () => unknown): void {
  try {
    const result = callback();
    if (result instanceof Promise) result.catch(ignore);
  } catch {
    // There is nobody to tell: the listener is where errors are told.
  }
}

export function tell({ host }: Context, { detail, id, workflow, at }: Event): void {
  shield(() => host.onEvent?.(Object.assign(detail, { id, workflow, at })));
}

/** Exchanges health with the store. Its answer may lead to a further exchange, which the same promise covers. */
export async function share(context: Context, ticket: number, operation: StoreOp): Promise<void> {
  const [answered, found] = await operate(context, operation).then(
    (found): StoreAnswer => [true, found],
    (): StoreAnswer => [false, undefined],
  );
  const { engine, clock } = context.runtime;
  await carryOut(context, engine.core.shared(clock.now(), context.hooks, ticket, answered, found));
}

/** Carries out the actions that belong to no call. */
export function carryOut(context: Context, address: number): Promise<unknown> {
  const actions: Action[] = [];
  context.runtime.engine.actions.read(address, actions);
  return Promise.all(
    actions.map((action) => {
      if (action.op === Op.Event) tell(context, action.event);
      return action.op === Op.Share ? share(context, action.ticket, action.operation) : undefined;
    }),
  );
}
