/** Reads the core's JSON, in which `null` stands for a field that is absent. */
export function fromCore<Value>(json: string): Value {
  return withoutNulls(JSON.parse(json)) as Value;
}

function withoutNulls(value: Record<string, unknown>): unknown {
  for (const name in value) {
    const field = value[name];
    if (typeof field === 'object') value[name] = field === null ? undefined : withoutNulls(field as typeof value);
  }
  return value;
}
