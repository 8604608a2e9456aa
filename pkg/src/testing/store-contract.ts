import type { Store, StoreEntry } from '../store/store.ts';

/** One claim about a store. `run` rejects, saying what it saw, if the claim is false. */
export interface StoreCheck {
  name: string;
  run(): Promise<void>;
}

export interface StoreContractOptions {
  /** Lets the store's time pass. By default a real wait; for a virtual clock, its `advance`. */
  wait?(ms: number): Promise<void>;
  /** The length of the largest value to try. By default 3,000,000 characters. */
  largeValueLength?: number;
}

interface Trial {
  store: Store;
  /** A second handle on the same data. */
  other: Store;
  key: string;
  outliveBrief(): Promise<void>;
  largeValueLength: number;
}

const BRIEF_MS = 200;
const RIVALS = 20;

const kept = (value: string): StoreEntry => ({ value, ttlMs: 600_000, evict: 'never' });
const brief = (value: string): StoreEntry => ({ value, ttlMs: BRIEF_MS, evict: 'never' });

const CLAIMS: Record<string, (trial: Trial) => Promise<void>> = {
  async 'a key reads as undefined until it is set, then as its latest value'({ store, other, key }) {
    expect(await store.get(key), undefined, 'a new key');
    for (const evict of ['first', 'never'] as const) {
      await store.set(key, { ...kept(evict), evict });
      expect(await other.get(key), evict, 'the key after set');
    }
  },

  async 'swap writes only over the expected value, and gives what was held'({ store, key }) {
    expect(await store.swap(key, 'a', kept('b')), undefined, 'swap expecting a value in an empty key');
    expect(await store.swap(key, undefined, kept('a')), undefined, 'swap into an empty key');
    expect(await store.swap(key, undefined, kept('b')), 'a', 'swap expecting nothing in a full key');
    expect(await store.swap(key, 'A', kept('b')), 'a', 'swap expecting another value');
    expect(await store.swap(key, 'a', kept('c')), 'a', 'swap expecting the held value');
    expect(await store.get(key), 'c', 'the key after the swaps');
  },

  async 'swap deletes only the expected value'({ store, key }) {
    await store.set(key, kept('a'));
    expect(await store.swap(key, 'b', undefined), 'a', 'a delete expecting another value');
    expect(await store.swap(key, 'a', undefined), 'a', 'a delete expecting the held value');
    expect(await store.swap(key, undefined, undefined), undefined, 'a delete of nothing');
  },

  async 'of many swaps at once, one wins and the rest see its value'({ store, other, key }) {
    const claim = (rival: number) => (rival % 2 ? store : other).swap(key, undefined, kept(String(rival)));
    const seen = await Promise.all(Array.from({ length: RIVALS }, (_, rival) => claim(rival)));
    const winner = String(seen.indexOf(undefined));
    expect(seen.filter((held) => held === winner).length, RIVALS - 1, 'the number of swaps that lost to the winner');
    expect(await store.get(key), winner, 'the key after the race');
  },

  async 'an expired entry is absent, to get and to swap'({ store, key, outliveBrief }) {
    await store.set(key, brief('a'));
    await store.swap(`${key}2`, undefined, brief('a'));
    await outliveBrief();
    expect(await store.get(key), undefined, 'an expired key');
    expect(await store.swap(`${key}2`, 'a', kept('b')), undefined, 'swap expecting an expired value');
    expect(await store.swap(`${key}2`, undefined, kept('c')), undefined, 'swap over an expired value');
    expect(await store.get(`${key}2`), 'c', 'the key written over an expired value');
  },

  async 'a write replaces the lifetime, and a failed swap does not'({ store, key, outliveBrief }) {
    await store.set(key, brief('a'));
    await store.set(key, { value: 'b', evict: 'never' });
    await store.swap(key, 'other', brief('c'));
    await outliveBrief();
    expect(await store.get(key), 'b', 'a key rewritten without a lifetime');
    await store.swap(key, 'b', brief('d'));
    await outliveBrief();
    expect(await store.get(key), undefined, 'a key rewritten with a short lifetime');
  },

  async 'any text is a key or a value, and comes back unchanged'({ store, key }) {
    const texts = [
      '',
      ' ',
      'a',
      'A',
      'a\0b',
      'a\0c',
      `'"; --%_/?#`,
      '\r\n',
      '\ufeff🌊é',
      '\ud800',
      '\ud801',
      'null',
      '01',
    ];
    for (const text of texts) await store.set(key + text, kept(text));
    for (const text of texts) {
      expect(await store.swap(key + text, undefined, kept('overwritten')), text, 'swap expecting nothing');
      expect(await store.get(key + text), text, 'the value');
    }
  },

  async 'a large value comes back whole, and leaves nothing when replaced'({ store, key, largeValueLength }) {
    const large = ''.padEnd(largeValueLength, 'abc🌊é');
    await store.set(key, kept(large));
    expect(await store.swap(key, large, kept('small')), large, 'the large value');
    expect(await store.get(key), 'small', 'the value that replaced it');
  },
};

/**
 * The checks that every store must pass, for any test runner. Each check calls `open` twice, and must get two handles
 * on the same data (or one store twice). They use fresh keys, which expire within ten minutes.
 */
export function storeContract(open: () => Store | Promise<Store>, options: StoreContractOptions = {}): StoreCheck[] {
  const { wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms)), largeValueLength = 3_000_000 } = options;
  const outliveBrief = () => wait(BRIEF_MS + 100);
  return Object.entries(CLAIMS).map(([name, check]) => ({
    name,
    async run() {
      const key = `contract:${crypto.randomUUID()}:`;
      await check({ store: await open(), other: await open(), key, outliveBrief, largeValueLength });
    },
  }));
}

function expect(actual: unknown, expected: unknown, what: string): void {
  const show = (value: unknown) => JSON.stringify(value)?.slice(0, 80);
  if (actual !== expected) throw new Error(`${what} gave ${show(actual)}; expected ${show(expected)}`);
}
