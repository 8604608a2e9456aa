import type { Context } from '../options/context.ts';
import { FetchCall } from './call.ts';
import type { Fetch } from './redirects.ts';
import { readArguments } from './request.ts';

export type PolicyFetch = (input: RequestInfo | URL, init?: RequestInit) => Promise<Response>;

const ours = /* @__PURE__ */ new WeakSet<object>();

export function fetchFor(context: Context): PolicyFetch {
  const { engine } = context.runtime;
  engine.core.check_for_fetch(engine.idOf(context.profile));
  // The global is looked up each time, for those who stub it. But if it has become a policy's own, that would never end.
  const original = globalThis.fetch;
  const upstream: Fetch =
    context.host.fetch ?? ((url, init) => (ours.has(globalThis.fetch) ? original : globalThis.fetch)(url, init));
  const policyFetch: PolicyFetch = (input, init) =>
    new Promise((resolve, reject) =>
      new FetchCall(context, upstream, readArguments(input, init ?? undefined), resolve, reject).start(),
    );
  ours.add(policyFetch);
  return policyFetch;
}
