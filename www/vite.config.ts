import { defineConfig } from 'vite';

export default defineConfig({
  // Relative addresses, so that the built page works from any folder of any static host.
  base: './',
  server: { host: '127.0.0.1' },
  // The package's wasm is inlined, and is most of the bundle.
  build: { chunkSizeWarningLimit: 800 },
});
