import type { TextStreamPart, ToolSet } from 'ai';
import { languageModel, rosters } from './language-model.ts';
import type { LanguageModel } from './spec.ts';
import { RETRACTION } from './stream-call.ts';

/** Options to spread into `streamText`. */
export interface Restartable {
  model: LanguageModel;
  experimental_transform<Tools extends ToolSet>(): TransformStream<TextStreamPart<Tools>, TextStreamPart<Tools>>;
}

/**
 * Lets an answer that breaks off start again, for readers that heed `reset-step`, as `useChat` does. Not for
 * `textStream`, which cannot take text back.
 *
 * A model has no way to send that part, so a transform does. The model restarts only once `streamText` has taken it.
 */
export function restartable(wrapped: LanguageModel): Restartable {
  const roster = rosters.get(wrapped);
  if (!roster) throw new TypeError('restartable needs a language model that wrapModels has returned');
  let isInstalled = false;
  return {
    model: languageModel(roster.with({ afterOutput: 'restart' }), () => isInstalled),
    experimental_transform() {
      isInstalled = true;
      return retractions();
    },
  };
}

function retractions<Part extends TextStreamPart<ToolSet>>(): TransformStream<Part, Part> {
  // After a retry of its own, the SDK makes a new transform in the middle of a step.
  let start = { type: 'start-step', request: {}, warnings: [] } as unknown as Part;
  return new TransformStream({
    transform(part, controller) {
      if (part.type === 'start-step') start = part;
      if (part.type !== 'custom' || part.kind !== RETRACTION) return controller.enqueue(part);
      controller.enqueue({ type: 'reset-step' } as Part);
      // The page forgets the step at `reset-step`, but the SDK's own result and messages only at `start-step`.
      controller.enqueue(start);
    },
  });
}
