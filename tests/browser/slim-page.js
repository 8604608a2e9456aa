import * as slim from 'llm-breakwater/slim';

globalThis.slim = slim;
