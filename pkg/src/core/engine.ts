import { Core } from '../generated/core.js';
import { ActionReader } from './actions.ts';

/** Options that vary with each call would otherwise pile up in the core. */
const MAX_PROFILES = 256;
/** The length that tells the core that the inbox holds nothing. */
export const NOTHING = -1;

const LEAST_INBOX = 4096;
/** An inbox that grew past this for one large input is given back at the next input. */
const KEPT_INBOX = 256 << 10;
const NO_BYTES: Uint8Array = /* @__PURE__ */ new Uint8Array(0);

const encoder = /* @__PURE__ */ new TextEncoder();

/** Options as JSON, one level after another, and the core's number for them while that is valid. */
export interface Profile {
  readonly levels: string;
  id: number;
  epoch: number;
}

/** One policy's engine in the wasm, and the ways of getting data in and out of it. */
export class Engine {
  readonly core: Core;
  readonly actions: ActionReader;
  readonly #memory: WebAssembly.Memory;
  readonly #profiles = new Map<string, number>();
  #epoch = 0;
  #inbox = NO_BYTES;
  #inboxAt = 0;
  #inboxSize = -1;

  constructor(memory: WebAssembly.Memory, targets: string, seed: number | undefined) {
    this.core = new Core(targets, seed);
    this.actions = new ActionReader(this.core, memory);
    this.#memory = memory;
  }

  /** Checks the options, and throws if they are wrong. */
  profile(levels: string): Profile {
    const profile = { levels, id: 0, epoch: -1 };
    this.idOf(profile);
    return profile;
  }

  idOf(profile: Profile): number {
    if (profile.epoch === this.#epoch) return profile.id;
    if (this.#profiles.size >= MAX_PROFILES) {
      this.core.clear_profiles();
      this.#profiles.clear();
      this.#epoch++;
    }
    profile.id = this.#profiles.get(profile.levels) ?? this.core.add_profile(`[${profile.levels}]`);
    profile.epoch = this.#epoch;
    this.#profiles.set(profile.levels, profile.id);
    return profile.id;
  }

  /** Writes to the core's inbox, and returns the length to pass with the next call into it. */
  put(data: string | Uint8Array | undefined): number {
    if (data === undefined) return NOTHING;
    if (typeof data !== 'string') {
      this.#room(data.length).set(data);
      return data.length;
    }
    // Nearly all text is nearly all ASCII, and a large prompt should not take three times its size.
    return this.#encode(data, data.length + (data.length >> 3) + 64) ?? (this.#encode(data, data.length * 3) as number);
  }

  #encode(text: string, size: number): number | undefined {
    const { read, written } = encoder.encodeInto(text, this.#room(size));
    return read === text.length ? written : undefined;
  }

  #room(size: number): Uint8Array {
    // The core is asked only for more room, or to give back a large inbox.
    if (size > this.#inboxSize || this.#inboxSize > KEPT_INBOX) {
      this.#inboxSize = Math.max(size, LEAST_INBOX);
      this.#inboxAt = this.core.inbox(this.#inboxSize);
      this.#inbox = NO_BYTES;
    }
    // When the memory grows, its old views become empty.
    if (this.#inbox.length === 0) this.#inbox = new Uint8Array(this.#memory.buffer, this.#inboxAt, this.#inboxSize);
    return this.#inbox;
  }
}
