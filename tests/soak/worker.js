// A Worker's entry may export nothing but handlers.
export { default } from './gateway.js';
