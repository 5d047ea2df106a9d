/** Draws a map widget on a canvas. */

/** @import { MapItem, MapWidget, Point } from "../client/types.js" */

/** In CSS pixels, so that what is on the map's edge is drawn whole. */
const MARGIN = 14;
const MAX_LABEL_LENGTH = 40;

/** @type {Map<string | undefined, number>} a terminal's blocks are drawn as squares, each this opaque */
const SHADES = new Map(Object.entries({ "█": 1, "▓": 0.8, "▒": 0.55, "░": 0.3 }));

export class MapCanvas {
  element = document.createElement("canvas");
  /** The side of a glyph, in CSS pixels. */
  glyphSize = 16;

  #context = /** @type {CanvasRenderingContext2D} */ (this.element.getContext("2d"));
  #size = { width: 0, height: 0 };
  /** From the map's coordinates to CSS pixels. */
  #projection = { x: 0, y: 0, scale: 1 };

  constructor() {
    new ResizeObserver(([entry]) => (this.#size = entry?.contentRect ?? this.#size)).observe(this.element);
  }

  /** @param {Point} point */
  toPixels({ x, y }) {
    const { x: left, y: top, scale } = this.#projection;
    return { x: left + x * scale, y: top + y * scale };
  }

  /** @param {Point} pixels */
  toMap({ x, y }) {
    const { x: left, y: top, scale } = this.#projection;
    return { x: (x - left) / scale, y: (y - top) / scale };
  }

  /** @param {MapWidget} map */
  #fit(map) {
    const { width, height } = this.#size;
    const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
    if (this.element.width !== across || this.element.height !== down)
      Object.assign(this.element, { width: across, height: down });
    const scale = Math.max(1e-9, Math.min((width - 2 * MARGIN) / map.width, (height - 2 * MARGIN) / map.height));
    const [x, y] = [width / 2 - (map.x + map.width / 2) * scale, height / 2 - (map.y + map.height / 2) * scale];
    this.#projection = { x, y, scale };
    this.glyphSize = Math.max(13, Math.min(24, (Math.max(map.width, map.height) * scale) / 36));
    this.#context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    this.#context.clearRect(0, 0, width, height);
  }

  /**
   * Puts a label under its item, or else above or beside it, wherever it covers no other. It is left out if none does.
   * @param {string} label
   * @param {Point} at
   * @param {DOMRect[]} taken
   */
  #drawLabel(label, at, taken) {
    const text = label.slice(0, MAX_LABEL_LENGTH);
    const [width, height, gap] = [this.#context.measureText(text).width + 4, 14, this.glyphSize / 2 + 1];
    const centred = Math.max(0, Math.min(this.#size.width - width, at.x - width / 2));
    const box = [
      new DOMRect(centred, at.y + gap, width, height),
      new DOMRect(centred, at.y - gap - height, width, height),
      new DOMRect(at.x + gap, at.y - height / 2, width, height),
      new DOMRect(at.x - gap - width, at.y - height / 2, width, height),
    ].find(
      ({ left, top, right, bottom }) =>
        Math.min(left, top, this.#size.width - right, this.#size.height - bottom) >= 0 &&
        !taken.some((other) => left < other.right && other.left < right && top < other.bottom && other.top < bottom),
    );
    if (!box) return;
    taken.push(box);
    this.#context.strokeText(text, box.x + width / 2, box.y + height / 2);
    this.#context.fillText(text, box.x + width / 2, box.y + height / 2);
  }

  /**
   * @param {string} glyph
   * @param {Point} at
   */
  #drawGlyph(glyph, { x, y }) {
    const [context, shade, side] = [this.#context, SHADES.get(glyph), this.glyphSize * 0.7];
    if (!shade) return context.fillText(glyph, x, y);
    context.globalAlpha = shade;
    context.beginPath();
    context.roundRect(x - side / 2, y - side / 2, side, side, 2);
    context.fill();
    context.globalAlpha = 1;
  }

  /**
   * @param {MapWidget} map
   * @param {MapItem[]} items those that are inside it
   * @param {Point} [cursor] the keyboard's
   */
  draw(map, items, cursor) {
    const context = this.#context;
    const sheet = getComputedStyle(this.element);
    /** @type {Map<string | undefined, string>} */
    const colours = new Map();
    /** @param {string | undefined} style */
    const colourOf = (style) =>
      colours.get(style) ?? colours.set(style, sheet.getPropertyValue(`--${style}`) || sheet.color).get(style) ?? "";
    this.#fit(map);

    const corner = this.toPixels(map);
    const [across, down] = [map.width * this.#projection.scale, map.height * this.#projection.scale];
    Object.assign(context, { fillStyle: colourOf("sunken"), strokeStyle: colourOf("edge"), lineWidth: 1 });
    context.beginPath();
    context.roundRect(corner.x - MARGIN + 1, corner.y - MARGIN + 1, across + 2 * MARGIN - 2, down + 2 * MARGIN - 2, 8);
    context.fill();
    context.stroke();
    context.save();
    context.beginPath();
    context.rect(corner.x - 2, corner.y - 2, across + 4, down + 4);
    context.clip();
    Object.assign(context, { lineWidth: Math.max(1.5, this.glyphSize / 10), lineCap: "round" });
    for (const { from, to, style } of map.lines) {
      const [start, end] = [this.toPixels(from), this.toPixels(to)];
      context.strokeStyle = colourOf(style);
      context.beginPath();
      context.moveTo(start.x, start.y);
      context.lineTo(end.x, end.y);
      context.stroke();
    }
    context.restore();

    const [font, half] = [sheet.fontFamily, this.glyphSize / 2];
    const placed = items.map((item) => ({ item, at: this.toPixels(item) }));
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 4 });
    Object.assign(context, { strokeStyle: colourOf("sunken"), font: `600 ${this.glyphSize}px ${font}` });
    // A rim in the colour of the ground keeps text clear of the lines under it. No rim may cover a glyph.
    for (const { item, at } of placed) if (!SHADES.has(item.glyph)) context.strokeText(item.glyph ?? "●", at.x, at.y);
    for (const { item, at } of placed) {
      context.fillStyle = colourOf(item.style);
      this.#drawGlyph(item.glyph ?? "●", at);
    }
    context.font = `500 12px ${font}`;
    const taken = placed.slice(-500).map(({ at }) => new DOMRect(at.x - half, at.y - half, 2 * half, 2 * half));
    for (const { item, at } of placed
      .filter(({ item }) => item.label)
      .slice(-200)
      .reverse()) {
      context.fillStyle = colourOf(item.style);
      this.#drawLabel(item.label ?? "", at, taken);
    }
    if (!cursor) return;
    const { x, y } = this.toPixels(cursor);
    Object.assign(context, { strokeStyle: colourOf("accent"), lineWidth: 2 });
    context.strokeRect(x - half, y - half, 2 * half, 2 * half);
  }
}
