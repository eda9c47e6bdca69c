// Paints lanes into an array of pixels, at a cost that follows the width and not the number of pieces.
//
// A piece that is wide enough is a box. A column that holds narrower ones is a stacked bar of the time that
// each colour takes in it, so a dense stretch still shows what ran and how busy it was.

const BOX_PX = 3;
const LABEL_PX = 34;
const BLOCK = 32;

/** The time in each slot over any run of a lane's pieces, from sums kept for every BLOCK of them. */
class SlotSums {
  /** @param {Lane} lane @param {Palette} palette @param {Spotlight} spotlight */
  constructor(lane, palette, spotlight) {
    this.lane = lane;
    this.spotlight = spotlight;
    this.slots = new Uint8Array(lane.length);
    this.sums = new Float64Array(SLOTS * (Math.floor(lane.length / BLOCK) + 1));
    const sum = new Float64Array(SLOTS);
    for (let index = 0; index < lane.length; index++) {
      this.slots[index] = palette.slotOf(lane, index, spotlight);
      sum[this.slots[index]] += lane.to[index] - lane.from[index];
      if ((index + 1) % BLOCK === 0) this.sums.set(sum, (SLOTS * (index + 1)) / BLOCK);
    }
  }

  /** Adds the times of the pieces in [first, end). @param {Float64Array} times @param {number} first @param {number} end */
  addTo(times, first, end) {
    const { from, to } = this.lane;
    const { slots, sums } = this;
    for (; first < end && first % BLOCK !== 0; first++) times[slots[first]] += to[first] - from[first];
    for (; first < end && end % BLOCK !== 0; end--) times[slots[end - 1]] += to[end - 1] - from[end - 1];
    if (first === end) return;
    const low = (SLOTS * first) / BLOCK;
    const high = (SLOTS * end) / BLOCK;
    for (let slot = 0; slot < SLOTS; slot++) times[slot] += sums[high + slot] - sums[low + slot];
  }
}

class Raster {
  #buffer = new OffscreenCanvas(1, 1);
  #image = new ImageData(1, 1);
  #pixels = new Uint32Array(1);
  #times = new Float64Array(SLOTS);
  /** @type {Map<Lane, SlotSums>} */
  #sums = new Map();
  /** @type {{text: string, left: number, right: number, middle: number, faded: boolean}[]} */
  #labels = [];
  #width = 1;
  #height = 1;

  /** @param {View} view @param {Palette} palette */
  constructor(view, palette) {
    this.view = view;
    this.palette = palette;
  }

  /** @param {Plot} plot */
  begin({ width, height }) {
    if (width !== this.#width || height !== this.#height) {
      this.#width = this.#buffer.width = width;
      this.#height = this.#buffer.height = height;
      this.#image = new ImageData(width, height);
      this.#pixels = new Uint32Array(this.#image.data.buffer);
    }
    this.#pixels.fill(0);
    this.#labels = [];
  }

  /** @param {Plot} plot */
  finish(plot) {
    const { context } = plot;
    this.#buffer.getContext("2d")?.putImageData(this.#image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(this.#buffer, 0, 0);
    const [bright, dim] = ["on-kind", "muted"].map(this.palette.theme.css);
    for (const { text, left, right, middle, faded } of this.#labels) {
      context.fillStyle = faded ? dim : bright;
      plot.fitText(text, left + 4, middle + 0.5, right - left - 7);
    }
  }

  /** @param {number} left @param {number} right @param {number} top @param {number} bottom @param {number} pixel */
  #box(left, right, top, bottom, pixel) {
    const pixels = this.#pixels;
    const width = this.#width;
    const end = Math.min(this.#height, bottom) * width;
    for (let line = Math.max(0, top) * width; line < end; line += width)
      for (let at = line + left; at < line + right; at++) pixels[at] = pixel;
  }

  /** @param {Lane} lane */
  #sumsOf(lane) {
    let sums = this.#sums.get(lane);
    if (!sums || sums.spotlight !== this.view.spotlight)
      this.#sums.set(lane, (sums = new SlotSums(lane, this.palette, this.view.spotlight)));
    return sums;
  }

  /** @param {Lane} lane @param {number} top @param {number} height */
  lane(lane, top, height) {
    const { from, to } = lane;
    const origin = this.view.from;
    const nsPerPixel = this.view.span / this.#width;
    const sums = this.#sumsOf(lane);
    for (let x = 0, index = 0; ;) {
      index = lowerBound(to, origin + x * nsPerPixel, index);
      if (index === lane.length) return;
      x = Math.max(x, Math.floor((from[index] - origin) / nsPerPixel));
      if (x >= this.#width) return;

      if (to[index] - from[index] >= BOX_PX * nsPerPixel) {
        const right = Math.min(this.#width, Math.round((to[index] - origin) / nsPerPixel));
        const slot = sums.slots[index];
        const gap = right - x > BOX_PX && right < this.#width ? 1 : 0;
        this.#box(x, right - gap, top, top + height, this.palette.theme.solid[slot]);
        if (right - x >= LABEL_PX && height >= 12) {
          const text = this.view.model.labelOf(lane, index);
          this.#labels.push({ text, left: x, right, middle: top + height / 2, faded: slot >= FADED });
        }
        x = Math.max(x, right);
        index++;
      } else {
        const begin = origin + x * nsPerPixel;
        const end = Math.max(index + 1, lowerBound(from, begin + nsPerPixel, index));
        const times = this.#times.fill(0);
        sums.addTo(times, index, end);
        times[sums.slots[index]] -= Math.max(0, begin - from[index]);
        times[sums.slots[end - 1]] -= Math.max(0, to[end - 1] - begin - nsPerPixel);
        this.#stack(x++, top, height, nsPerPixel, sums.slots[index]);
      }
    }
  }

  /**
   * A tint fills the rest of the column, or a lone short piece would be too small to see.
   * @param {number} x @param {number} top @param {number} height @param {number} nsPerPixel
   * @param {number} chief The slot to tint with, unless another takes more time.
   */
  #stack(x, top, height, nsPerPixel, chief) {
    const { solid, tint } = this.palette.theme;
    const times = this.#times;
    let y = top + height;
    for (let slot = 0, share = 0; slot < SLOTS; slot++) {
      if (times[slot] <= 0) continue;
      if (times[slot] > times[chief]) chief = slot;
      share += times[slot] / nsPerPixel;
      let next = top + height - Math.round(share * height);
      // A failure, or what was singled out, must not round away.
      if (slot === FAILED_SLOT || (this.view.spotlight !== null && slot < FADED))
        next = Math.min(next, y - 3);
      next = Math.max(top, Math.min(y, next));
      this.#box(x, x + 1, next, y, solid[slot]);
      y = next;
    }
    if (y === top + height) this.#box(x, x + 1, --y, top + height, solid[chief]);
    // On an aggregated page the tint would hide the band behind it.
    if (this.view.model.omitted === 0) this.#box(x, x + 1, top, y, tint[chief]);
  }

  /** Marks every column that a lane touches. @param {Lane} lane @param {number} top @param {number} height */
  underline(lane, top, height) {
    const origin = this.view.from;
    const nsPerPixel = this.view.span / this.#width;
    for (let x = 0, index = 0; ; index++) {
      index = lowerBound(lane.to, origin + x * nsPerPixel, index);
      if (index === lane.length) return;
      const left = Math.max(x, Math.floor((lane.from[index] - origin) / nsPerPixel));
      if (left >= this.#width) return;
      x = Math.min(this.#width, Math.max(left + 1, Math.round((lane.to[index] - origin) / nsPerPixel)));
      this.#box(left, x, top, top + height, this.palette.theme.path);
    }
  }

  /** @param {number[]} busy From 0 to 255, in equal bins. @param {number} top @param {number} height */
  density(busy, top, height) {
    const { from, span, model } = this.view;
    const origin = (from / model.elapsed) * busy.length;
    const binsPerPixel = ((span / model.elapsed) * busy.length) / this.#width;
    for (let x = 0; x < this.#width; x++) {
      const first = Math.min(busy.length - 1, Math.floor(origin + x * binsPerPixel));
      const end = Math.max(first + 1, Math.min(busy.length, Math.floor(origin + (x + 1) * binsPerPixel)));
      let sum = 0;
      for (let bin = first; bin < end; bin++) sum += busy[bin];
      const filled = Math.ceil((height * sum) / (255 * (end - first)));
      this.#box(x, x + 1, top + height - filled, top + height, this.palette.theme.density);
    }
  }
}
