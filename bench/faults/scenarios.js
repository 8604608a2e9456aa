// Times are in seconds. A spread is log-normal: [median, sigma, max]. A fault holds `from` `to`, perhaps only `for`
// part of `every` period, and hits a `share` of calls. Defaults are in world.js.

const steady = (perSecond, to, more) => ({ perSecond, to, ...more });
const primaryHas = (...faults) => ({ primary: { faults }, backup: {} });
const bothHave = (provider) => ({ primary: provider, backup: provider });
const SMALL_MODEL = { firstTokenMs: [300, 0.4], tokenMs: 5 };
const LIMITED = { rateLimit: { requests: 10, windowMs: 5000 } };
const early = (type) => ({ fault: { type, at: 'before_content' }, share: 0.04 });

export const SCENARIOS = {
  calm: { traffic: [steady(3, 300)], providers: primaryHas() },
  'long answers': {
    traffic: [steady(1.5, 300, { tokens: [400, 0.8, 2000] })],
    providers: { primary: { firstTokenMs: [2000, 0.7, 15000] }, backup: { firstTokenMs: [2500, 0.7, 18000] } },
  },
  'mixed sizes': {
    traffic: [steady(2.7, 400, { tokens: [60, 0.3] }), steady(0.3, 400, { tokens: [900, 0.3, 2000] })],
    providers: { primary: {}, backup: SMALL_MODEL },
  },
  'slow thinker': {
    instances: 30,
    traffic: [steady(1, 400)],
    providers: { primary: { firstTokenMs: [12000, 0.35, 24000] }, backup: SMALL_MODEL },
  },
  blips: {
    traffic: [steady(3, 300)],
    providers: bothHave({ faults: [500, 502, 503, 'reset'].map((fault) => ({ fault, share: 0.0125 })) }),
  },
  'flaky, no backup': {
    traffic: [steady(2, 400)],
    providers: {
      primary: {
        faults: [
          { fault: 500, share: 0.15 },
          { fault: 503, share: 0.18 },
        ],
      },
    },
  },
  '11-minute outage': { traffic: [steady(1.5, 900)], providers: primaryHas({ fault: 529, from: 60, to: 720 }) },
  flapping: { traffic: [steady(3, 400)], providers: primaryHas({ fault: 503, from: 30, every: 37, for: 12 }) },
  hang: { traffic: [steady(3, 420)], providers: primaryHas({ fault: 'hang', from: 60, to: 300 }) },
  brownout: {
    traffic: [steady(3, 420)],
    providers: primaryHas({ fault: { type: 'slow', factor: 10 }, from: 60, to: 300 }),
  },
  'slow tail': {
    streamShare: 1,
    traffic: [steady(3, 300)],
    providers: bothHave({ faults: [{ fault: { type: 'slow', delayMs: 12_000 }, share: 0.03 }] }),
  },
  'both down': {
    traffic: [steady(3, 240)],
    providers: bothHave({ capacity: { perSecond: 5, burst: 10 }, faults: [{ fault: 503, from: 60, to: 120 }] }),
  },
  quota: { traffic: [steady(3, 300)], providers: primaryHas({ fault: 'quota', from: 30 }) },
  'rate limit': { traffic: [steady(3, 300)], providers: { primary: LIMITED, backup: {} } },
  'bursts, no backup': {
    traffic: [steady(1, 300), steady(9, 40, { from: 30 }), steady(9, 170, { from: 160 })],
    providers: { primary: LIMITED },
  },
  'early stream faults': {
    streamShare: 1,
    traffic: [steady(3, 300)],
    providers: primaryHas(early('error_event'), early('stall'), early('quiet_end')),
  },
  'cut streams': {
    streamShare: 1,
    traffic: [steady(3, 300)],
    providers: primaryHas({ fault: 'cut', share: 0.04 }, { fault: 'quiet_end', share: 0.04 }),
    also: 'breakwater, restart',
  },
  '40 instances': {
    instances: 40,
    traffic: [steady(3, 600)],
    providers: primaryHas({ fault: 'hang', from: 180, to: 300 }, { fault: 529, from: 400, to: 520 }),
    also: 'breakwater, shared store',
  },
};
