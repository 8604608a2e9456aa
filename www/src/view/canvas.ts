import { html } from './dom.ts';
import { colours } from './theme.ts';

export type Pen = CanvasRenderingContext2D;
export type Texture = 'stripes' | 'dots' | 'cross';

/** A canvas that CSS sizes, drawn on in CSS pixels. */
export class Surface {
  readonly canvas = html('canvas', { role: 'img' });
  width = 0;
  height = 0;

  constructor(description: string) {
    this.canvas.ariaLabel = description;
    new ResizeObserver(() => {
      this.width = this.canvas.clientWidth;
      this.height = this.canvas.clientHeight;
    }).observe(this.canvas);
  }

  /** Wipes it, and gives the pen. */
  begin(): Pen {
    const { canvas } = this;
    const [width, height] = [Math.round(this.width * devicePixelRatio), Math.round(this.height * devicePixelRatio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext('2d') as Pen;
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    return pen;
  }
}

const TILE = 8;
const STRIPES = 'M-1 9L9-1M-1 1L1-1M7 9L9 7';
const TEXTURES: Record<Texture, string> = { stripes: STRIPES, dots: 'M1 2h2M5 6h2', cross: `${STRIPES}M-1-1L9 9` };
const patterns = new Map<string, CanvasPattern>();

/** A colour with a texture on it, so that it can be told from others without its hue. */
export function textured(pen: Pen, colour: string, texture: Texture | undefined): string | CanvasPattern {
  if (!texture) return colour;
  const key = colour + texture;
  if (!patterns.has(key)) {
    const tile = new OffscreenCanvas(TILE * 2, TILE * 2).getContext('2d') as OffscreenCanvasRenderingContext2D;
    tile.scale(2, 2);
    tile.fillStyle = colour;
    tile.fillRect(0, 0, TILE, TILE);
    Object.assign(tile, { strokeStyle: colours.panel, globalAlpha: 0.5, lineWidth: texture === 'dots' ? 2 : 1.2 });
    tile.stroke(new Path2D(TEXTURES[texture]));
    const pattern = pen.createPattern(tile.canvas, 'repeat') as CanvasPattern;
    pattern.setTransform({ a: 0.5, d: 0.5 });
    patterns.set(key, pattern);
  }
  return patterns.get(key) as CanvasPattern;
}
