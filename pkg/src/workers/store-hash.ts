/** 32-bit FNV-1a over UTF-16 code units. It decides which shard holds a key, so it must never change. */
export function hash(text: string): number {
  let state = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) state = Math.imul(state ^ text.charCodeAt(index), 0x01000193);
  // FNV's low bits are weak, and they are the ones that a remainder keeps.
  return (state ^ (state >>> 16)) >>> 0;
}
