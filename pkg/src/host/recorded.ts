// A value as the store holds it. The wrapping lets `undefined` be stored too.

import { strictJson } from './functions.ts';

export function writeValue(value: unknown): string {
  return strictJson({ value }, 'a stored value');
}

export function readValue<Value>(text: string): Value {
  return text === '' ? (undefined as Value) : JSON.parse(text).value;
}
