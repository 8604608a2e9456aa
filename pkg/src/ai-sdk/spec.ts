// The AI SDK's model specification, named through `ai` because that is the package which users install.

import type { EmbeddingModel as AnyEmbeddingModel, LanguageModel as AnyLanguageModel } from 'ai';

export type LanguageModel = Extract<AnyLanguageModel, { specificationVersion: 'v4' }>;
export type EmbeddingModel = Extract<AnyEmbeddingModel, { specificationVersion: 'v4' }>;

export type CallOptions = Parameters<LanguageModel['doGenerate']>[0];
export type Generated = Awaited<ReturnType<LanguageModel['doGenerate']>>;
export type Opened = Awaited<ReturnType<LanguageModel['doStream']>>;
export type StreamPart = Opened['stream'] extends ReadableStream<infer Part> ? Part : never;
export type Finish = Extract<StreamPart, { type: 'finish' }>;
export type Content = Generated['content'][number];

export type EmbedOptions = Parameters<EmbeddingModel['doEmbed']>[0];
export type Embedded = Awaited<ReturnType<EmbeddingModel['doEmbed']>>;
