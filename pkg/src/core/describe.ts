// Turns JavaScript values into the text that the core reads.

const MAX_CAUSES = 6;
const MAX_TEXT = 65_536;

// biome-ignore lint/suspicious/noExplicitAny: anything at all can be thrown or returned
type Anything = any;

export function headerLines(headers: Anything): string {
  let lines = '';
  const add = (value: unknown, name: unknown): void => {
    lines += `${name}:${value}\n`;
  };
  if (Array.isArray(headers)) for (const [name, value] of headers) add(value, name);
  else if (typeof headers?.forEach === 'function') headers.forEach(add);
  else for (const name in headers) add(headers[name], name);
  return lines;
}

/** JSON, or nothing for a value that has none, such as one with a cycle. */
export function tryJson(value: unknown): string | undefined {
  try {
    return JSON.stringify(value);
  } catch {
    return undefined;
  }
}

/** An SDK's `withResponse()` wraps the answer. */
export function answerIn(value: Anything): Anything {
  return value.response instanceof Response && 'data' in value ? value.data : value;
}

/** As much of a returned value as could show a failure, or nothing if it cannot be a provider's reply. */
export function describeValue(value: Anything): string | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  try {
    const reply = Array.isArray(value) && value.length === 1 ? value[0] : answerIn(value);
    // Google's SDK drops the error from a 200, and leaves an answer with nothing in it.
    if (reply.sdkHttpResponse && 'text' in reply && !reply.candidates && !reply.promptFeedback)
      return '{"error":"no answer"}';
    if (reply.error || reply.errors || reply.object === 'error' || reply.base_resp?.status_code)
      return outlineOfError(reply);
    const { type, object, status, choices, candidates, promptFeedback, stop_reason, usage, usageMetadata, done } =
      reply;
    if (!(usage || usageMetadata || choices || candidates || stop_reason || promptFeedback || object || done))
      return undefined;
    return JSON.stringify({
      choices: choices?.map(({ finish_reason, error }: Anything) => ({ finish_reason, error })),
      candidates: candidates?.map(({ finishReason }: Anything) => ({ finishReason })),
      type,
      object,
      status,
      promptFeedback,
      stop_reason,
      usage,
      usageMetadata,
      done,
      incomplete_details: reply.incomplete_details,
      done_reason: reply.done_reason,
      eval_count: reply.eval_count,
      prompt_eval_count: reply.prompt_eval_count,
    });
  } catch {
    // No provider's reply has a cycle, or a getter that throws.
    return undefined;
  }
}

/** The names of its other fields tell a provider's error from a result of the caller's own that has an `error`. */
function outlineOfError(reply: Anything): string {
  const isTelling = /^(errors?|base_resp|success|type|object|status|message|code|choices|candidates|usage|done)$/;
  const fields = Object.entries(reply).map(([name, value]) => [name, isTelling.test(name) ? value : 0]);
  return JSON.stringify(Object.fromEntries(fields));
}

/** An event of an SDK's stream. Most of a chat chunk is the same in each, and costs more to write than the rest to read. */
export function describeItem(item: Anything): string {
  const isPlainChunk = item?.object === 'chat.completion.chunk' && item.choices && !item.usage && !item.error;
  return JSON.stringify(isPlainChunk ? { choices: item.choices } : item) ?? 'null';
}

/** An error and its causes, under the names that each runtime and SDK uses. */
export function describeThrown(thrown: unknown): string {
  const chain: object[] = [];
  try {
    for (let error: Anything = thrown; error != null && chain.length < MAX_CAUSES; ) {
      chain.push(describeOne(error));
      error = error.lastError ?? error.cause ?? error.errors?.[0];
    }
  } catch {
    // A getter threw. What was read before it still counts.
  }
  return JSON.stringify(chain);
}

function describeOne(error: Anything): object {
  const text = (value: unknown): string | undefined =>
    typeof value === 'string' ? value.slice(0, MAX_TEXT) : undefined;
  const number = (...values: unknown[]): unknown => values.find(Number.isFinite);
  const headers = error.headers ?? error.responseHeaders ?? error.$response?.headers ?? error.response?.headers;
  const envelope = error.error ?? error.response?.data;
  return {
    // The openai SDK's errors differ only in their class, whose name a minifier may have changed.
    name: `${envelope && 'headers' in error ? 'APIError' : ''} ${error.constructor?.name} ${text(error.name)}`,
    message: text(error.message ?? error),
    code: text(error.code),
    status: number(
      error.status,
      error.statusCode,
      error.status_code,
      error.$metadata?.httpStatusCode,
      error.response?.status,
    ),
    headers: headers ? headerLines(headers) : undefined,
    body:
      text(error.responseBody) ??
      text(error.body) ??
      text(envelope instanceof Error ? undefined : tryJson(envelope ?? undefined)),
    origin: error.name === 'SyntaxError' ? text(error.stack)?.split('\n    at ', 3).slice(1).join() : undefined,
    class: error.name === 'PolicyError' ? text(error.class) : undefined,
    retryAfterMs: number(error.retryAfterMs),
  };
}
