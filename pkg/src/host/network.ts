/** Only browsers know. Elsewhere the device counts as online. */
export function isOffline(): boolean {
  return globalThis.navigator?.onLine === false;
}

/** Returns a function that stops listening. */
export function whenOnline(listener: () => void): () => void {
  globalThis.addEventListener?.('online', listener);
  return () => globalThis.removeEventListener?.('online', listener);
}
