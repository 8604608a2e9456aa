// A value as the store holds it. The wrapping lets `undefined` be stored too.

import { check, OBJECT } from '../options/check.ts';
import { strictJson } from './functions.ts';

export function writeValue(value: unknown): string {
  return strictJson({ value }, 'a stored value');
}

export function readValue<Value>(text: string): Value {
  const wrapped = JSON.parse(text);
  check('a stored value', wrapped, OBJECT);
  return wrapped.value;
}
