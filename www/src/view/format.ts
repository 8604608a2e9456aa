export const count = (value: number): string => Math.round(value).toLocaleString('en-US');
export const dollars = (usd: number): string => `$${usd.toFixed(2)}`;
export const seconds = (ms: number | undefined): string => (ms === undefined ? '–' : `${(ms / 1000).toFixed(1)} s`);

/** Rounded down, so that 100% means all. */
export const percent = (part: number, whole: number): string => (whole ? `${Math.floor((100 * part) / whole)}%` : '–');

export function clockTime(ms: number): string {
  const whole = Math.floor(ms / 1000);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, '0')}`;
}

/** Round distances between the marks of a time axis. */
export const TICKS_MS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600].map((each) => each * 1000);
