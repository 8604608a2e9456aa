import { ModelRequest } from './request.ts';
import type { Roster } from './roster.ts';
import type { LanguageModel } from './spec.ts';
import { ModelStreamCall } from './stream-call.ts';
import { GenerateCall } from './whole-call.ts';

type UrlPatterns = Awaited<LanguageModel['supportedUrls']>;

/** The roster behind each model that `wrapModels` has made. */
export const rosters = /* @__PURE__ */ new WeakMap<LanguageModel, Roster<LanguageModel>>();

export function languageModel(roster: Roster<LanguageModel>, canRetract = (): boolean => false): LanguageModel {
  const [{ provider, modelId }] = roster.models;
  let urls: UrlPatterns | undefined;
  const readUrls = async (): Promise<UrlPatterns> => {
    urls = (await Promise.all(roster.models.map((model) => model.supportedUrls))).reduce(inBoth);
    return urls;
  };
  const wrapped: LanguageModel = {
    specificationVersion: 'v4',
    provider,
    modelId,
    // It is the value that is kept: on Workers a promise must not be shared between requests.
    get supportedUrls() {
      return urls ?? readUrls();
    },
    async doGenerate(options) {
      const request = new ModelRequest(roster, options);
      const json = request.json();
      return await new GenerateCall(request).start(json);
    },
    async doStream(options) {
      const request = new ModelRequest(roster, options);
      const json = request.json();
      return await new ModelStreamCall(request).start(json, canRetract());
    },
  };
  rosters.set(wrapped, roster);
  return wrapped;
}

/** The SDK downloads any file whose URL not every model can take. */
function inBoth(one: UrlPatterns, other: UrlPatterns): UrlPatterns {
  const shared = Object.entries(one).map(([mediaType, patterns]): [string, RegExp[]] => {
    const theirs = (other[mediaType] ?? []).map(String);
    return [mediaType, patterns.filter((pattern) => theirs.includes(String(pattern)))];
  });
  return Object.fromEntries(shared.filter(([, patterns]) => patterns.length > 0));
}
