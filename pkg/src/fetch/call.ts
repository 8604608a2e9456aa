import type { Commit, Done, Failure, Send } from '../core/actions.ts';
import { type PolicyError, UsageError } from '../errors.ts';
import { Op, Signal } from '../generated/core.js';
import { FORMATS, type Format, type Report } from '../generated/types.ts';
import type { Attempt } from '../host/attempt.ts';
import { joinBytes } from '../host/bytes.ts';
import { policyError } from '../host/failure.ts';
import { isResponse } from '../host/functions.ts';
import { StreamingCall } from '../host/streaming-call.ts';
import type { Context } from '../options/context.ts';
import type { Json } from '../options/types.ts';
import { headersFor, headerText } from './credentials.ts';
import { type Fetch, followRedirects, isRedirect } from './redirects.ts';
import { PendingReport } from './report.ts';
import { describeRequest, type Outgoing, readBody, refuseAsPlatformWould } from './request.ts';
import { errorReply, readReply, respond, writeReply } from './response.ts';

/** More than the longest answer has. */
const UNREAD_CHUNKS = 200_000;

const decode = (content: string | Uint8Array): string =>
  typeof content === 'string' ? content : new TextDecoder().decode(content);

export class FetchCall extends StreamingCall<Uint8Array> {
  readonly #outgoing: Outgoing;
  readonly #fetch: Fetch;
  readonly #key: string | undefined;
  readonly #resolve: (response: Response) => void;
  readonly #reject: (error: unknown) => void;
  readonly #report = new PendingReport(() => this.resume());
  #body: ReadableStream | undefined;
  /** How many bytes of the answer are held back. */
  #kept = 0;
  /** The caller has not had control back yet, so its own headers object is as we copied it. */
  #starting = false;
  /** Stops the reading of the request's body. */
  #preparing: AbortController | undefined;

  constructor(
    context: Context,
    fetch: Fetch,
    outgoing: Outgoing,
    resolve: (response: Response) => void,
    reject: (error: unknown) => void,
  ) {
    super(context);
    this.#outgoing = outgoing;
    this.#fetch = fetch;
    this.#key = context.host.key ?? (outgoing.headers.get('idempotency-key') || undefined);
    this.#resolve = resolve;
    this.#reject = reject;
  }

  start(): void {
    const { body, content, init } = this.#outgoing;
    this.recordIfStored(this.#key);
    this.attend(this.#key, init.signal);
    if (this.isCancelled) return;
    if (body == null || content !== undefined) {
      this.#starting = true;
      this.#begin();
      this.#starting = false;
      return;
    }
    this.#preparing = new AbortController();
    this.signal(Signal.Tick);
    readBody(this.#outgoing, this.#preparing.signal).then(
      () => this.#begin(),
      (error) => this.cancel(error),
    );
  }

  #begin(): void {
    const { engine, context, handle } = this;
    const [lines, length] = [describeRequest(this.#outgoing), engine.put(this.#outgoing.content)];
    this.perform(engine.core.begin_fetch(this.time(), handle, context.hooks, lines, this.#key, length));
  }

  /** The URL, the body if it has changed, and the format. */
  #route(target: number, content: Outgoing['content']): [string, string | undefined, Format | undefined] {
    const { core } = this.engine;
    const format = core.route(this.handle, target, this.#outgoing.url.bare, this.engine.put(content));
    return [core.take(), core.take(), FORMATS[format]];
  }

  protected send(attempt: Attempt, { rerouted }: Send): void {
    const { url, content, body } = this.#outgoing;
    const smaller = this.shrunk?.get(attempt.target);
    const cut = smaller === undefined ? undefined : JSON.stringify(smaller);
    const [address, changed = cut] = rerouted ? this.#route(attempt.target, cut ?? content) : [url.href];
    const { target } = attempt.destination;
    const rewrite = target.rewrite ?? this.context.host.rewrite;
    if (!rewrite || !this.#route(attempt.target, undefined)[2]) return this.#sendTo(attempt, address, changed ?? body);

    const parsed = JSON.parse(changed ?? decode(content ?? ''));
    Promise.resolve(rewrite(parsed, target))
      .then((rewritten) => attempt.over || this.#sendTo(attempt, address, JSON.stringify(rewritten ?? parsed)))
      .catch((error) => this.threw(attempt, error));
  }

  #sendTo(attempt: Attempt, url: string, body: Outgoing['body']): void {
    const outgoing = this.#outgoing;
    const sameOrigin = url === outgoing.url.href || new URL(url).origin === outgoing.url.origin;
    let headers = headersFor(
      outgoing.headers,
      sameOrigin,
      attempt.destination,
      () => this.#route(attempt.target, undefined)[2],
    );
    const keyHeader = this.#key === undefined ? undefined : attempt.destination.target.idempotencyHeader;
    if (keyHeader || body !== outgoing.body) {
      const changed = new Map(headers);
      changed.delete('content-length');
      headers = keyHeader ? changed.set(keyHeader.toLowerCase(), headerText(this.#key as string)) : changed;
    }
    const isUntouched = this.#starting && headers === outgoing.headers;
    const init: RequestInit = {
      ...outgoing.init,
      method: outgoing.method,
      headers: isUntouched ? outgoing.init.headers : new Headers([...headers]),
      body,
      signal: attempt.controller.signal,
      redirect: 'manual',
    };
    if (!sameOrigin && init.credentials === 'include') init.credentials = 'same-origin';

    const fetch = this.#fetch;
    const threw = (error: unknown): void => this.threw(attempt, error);
    const receive = (response: Response): void => this.receive(attempt, response);
    Promise.resolve(fetch(url, init))
      .then((response) =>
        isRedirect(response)
          ? followRedirects(fetch, url, init, response, outgoing.init.redirect).then(receive)
          : receive(response),
      )
      .catch(threw);
  }

  protected override requestCopy(target: number): Json {
    return structuredClone(this.shrunk?.get(target)) ?? JSON.parse(decode(this.#outgoing.content ?? ''));
  }

  protected override answerOf({ held }: Attempt): unknown {
    return JSON.parse(decode(joinBytes(held as Uint8Array[])));
  }

  protected override async lastResort(error: PolicyError): Promise<unknown> {
    const response = await super.lastResort(error);
    if (!isResponse(response)) throw new UsageError('in fetch, lastResort must return a Response');
    // A copy, so that the same template can be returned every time.
    return response.clone();
  }

  protected override commit(action: Commit): void {
    try {
      this.#body = this.readable();
      this.#resolve(respond(this.#body, this.winner?.response as Response, action, this.#report));
    } catch (error) {
      this.#reject(error);
      this.cancel(error);
    }
  }

  /** A caller who awaits the report before it reads the body would otherwise wait for itself. */
  protected override get readAhead(): number {
    return this.#report.isAwaited && !this.#body?.locked ? UNREAD_CHUNKS : super.readAhead;
  }

  protected override deliver(attempt: Attempt, keep: number): void {
    const held = attempt.held as Uint8Array[];
    if (keep === 0 && held.length === 1 && this.#kept === 0) return this.emit(held.pop() as Uint8Array);
    // Counting only the newest chunk keeps one large event, arriving in many, from costing their square.
    if (keep > 0 && keep === this.#kept + (held.at(-1)?.length ?? 0)) {
      this.#kept = keep;
      return;
    }
    const bytes = held.length === 1 ? (held[0] as Uint8Array) : joinBytes(held);
    const end = Math.max(0, bytes.length - keep);
    this.#kept = bytes.length - end;
    attempt.held = this.#kept > 0 ? [bytes.slice(end)] : [];
    if (end > 0) this.emit(bytes.subarray(0, end));
  }

  protected sizeOf(chunk: Uint8Array): number {
    return chunk.length;
  }

  protected async record(): Promise<string> {
    if (this.winner) return writeReply(this.winner.response as Response, joinBytes(this.recording));
    const template = this.supplied as Response;
    return writeReply(template, new Uint8Array(await template.clone().arrayBuffer()));
  }

  protected finish(done: Done, error: unknown): void {
    const { report } = done;
    this.#preparing?.abort();
    this.#report.settle(report, error);
    if (this.winner) {
      const breaks = done.op === Op.Failed && done.failure.handover !== 'asSent';
      // The SDKs take any AbortError for their own, and would end the answer quietly.
      const isForeign = done.op === Op.Failed && this.isCancelled && !this.#outgoing.init.signal?.aborted;
      const reason = isForeign ? policyError(done.failure, report, error) : error;
      return breaks ? this.outlet.fail(reason, this.isCancelled) : this.outlet.close();
    }
    try {
      const [body, head] =
        done.op === Op.Failed
          ? this.#failedReply(done.failure, error)
          : done.op === Op.Recorded
            ? this.#storedReply(done.text, report)
            : [(this.supplied as Response).body, this.supplied as Response];
      this.#resolve(respond(body, head, report, this.#report));
    } catch (thrown) {
      this.#reject(thrown);
    }
  }

  #storedReply(text: string, report: Report): ReturnType<typeof readReply> {
    try {
      return readReply(text);
    } catch (cause) {
      throw this.damaged(report, cause);
    }
  }

  #failedReply(failure: Failure, error: unknown): [BodyInit, Parameters<typeof respond>[1]] {
    if (failure.handover === 'thrown' || this.isCancelled) throw error;
    if (failure.class === 'unknown') refuseAsPlatformWould(this.#outgoing);
    const blamed = this.blamed(failure);
    // Only a reply of our own can say what was wrong with the last resort.
    const isMisused = (error as Error).cause instanceof UsageError;
    if (failure.handover === 'asSent' && blamed?.response && !isMisused)
      return [joinBytes(blamed.held as Uint8Array[]), blamed.response];
    return errorReply(failure, (error as Error).message);
  }
}
