import type { FakeFormat } from '../request.ts';
import { anthropic } from './anthropic.ts';
import type { Dialect } from './dialect.ts';
import { embeddings } from './embeddings.ts';
import { gemini } from './gemini.ts';
import { ollama } from './ollama.ts';
import { openAiChat } from './openai-chat.ts';
import { openAiResponses } from './openai-responses.ts';

export const dialects: Record<FakeFormat, Dialect> = {
  'openai-chat': openAiChat,
  'openai-responses': openAiResponses,
  anthropic,
  gemini,
  ollama,
  embeddings: { ...openAiChat, whole: embeddings },
  other: { ...openAiChat, whole: () => ({ object: 'list', data: [] }) },
};
