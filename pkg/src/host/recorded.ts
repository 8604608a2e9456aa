// A value as the store holds it. The wrapping lets `undefined` be stored too.

import { MAX_RECORD_BYTES } from '../generated/types.ts';
import { check, OBJECT } from '../options/check.ts';
import { strictJson } from './functions.ts';

export function writeValue(value: unknown): string {
  const text = strictJson({ value }, 'a stored value');
  // The core would drop it too, but only after the wasm had grown for good.
  if (text.length > MAX_RECORD_BYTES) throw new RangeError(`a stored value may have at most ${MAX_RECORD_BYTES} bytes`);
  return text;
}

export function readValue<Value>(text: string): Value {
  const wrapped = JSON.parse(text);
  check('a stored value', wrapped, OBJECT);
  return wrapped.value;
}
