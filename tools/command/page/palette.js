// Colours. The style sheet defines them; this gives them to kinds, and reads them for the canvases.

/** A piece's slot is an index into these, plus FADED if something else is singled out. */
const SLOT_COLOURS = [
  ...["kind-0", "kind-1", "kind-2", "kind-3", "kind-4", "kind-5", "kind-6", "kind-7"],
  ...["other", "failed", "queued", "outside", "region"],
];
const OTHER_SLOT = SLOT_COLOURS.indexOf("other");
const FAILED_SLOT = SLOT_COLOURS.indexOf("failed");
const QUEUED_SLOT = SLOT_COLOURS.indexOf("queued");
const OUTSIDE_SLOT = SLOT_COLOURS.indexOf("outside");
const REGION_SLOT = SLOT_COLOURS.indexOf("region");
const FADED = SLOT_COLOURS.length;
const SLOTS = 2 * FADED;

class Palette {
  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    // Kinds come by running time, so those that fill most of the timeline get the colours.
    let next = 0;
    this.kindSlots = Uint8Array.from(model.report.kinds, (_, kind) =>
      model.isDrawn[kind] && next < OTHER_SLOT ? next++ : OTHER_SLOT,
    );
    this.theme = readTheme();
  }

  /** @param {number} kind */
  colourOfKind(kind) {
    return SLOT_COLOURS[this.kindSlots[kind] ?? OTHER_SLOT];
  }

  /** @param {Target} target */
  colourOf(target) {
    return target.call !== undefined ? "region" : this.colourOfKind(kindOf(this.model, target));
  }

  /** @param {Lane} lane @param {number} index @param {Spotlight} spotlight */
  slotOf(lane, index, spotlight) {
    const { kind, failures, pathStep } = this.model;
    const row = lane.operation[index];
    const detail = lane.detail[index];
    let slot = row < 0 ? OTHER_SLOT : this.kindSlots[kind[row]];
    if (detail === OUTSIDE) slot = OUTSIDE_SLOT;
    else if (detail === QUEUED) slot = QUEUED_SLOT;
    else if (row === REGION) slot = REGION_SLOT;
    else if (failures.has(row)) slot = FAILED_SLOT;

    if (spotlight === null) return slot;
    const lit = spotlight === "path" ? detail === OUTSIDE || pathStep[row] >= 0 : kind[row] === spotlight;
    return lit ? slot : slot + FADED;
  }
}

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  /** @param {string} name */
  const css = (name) => style.getPropertyValue(`--${name}`).trim();
  /** Colours must be written #rrggbb. @param {string} name */
  const channels = (name) => [1, 3, 5].map((at) => parseInt(css(name).slice(at, at + 2), 16));
  const ground = channels("card");
  /** A colour thinned with the background, as a word of an ImageData. @param {string} name @param {number} strength */
  const pixel = (name, strength) => {
    const mixed = channels(name).map((value, at) => value * strength + ground[at] * (1 - strength));
    return new Uint32Array(new Uint8ClampedArray([...mixed, 255]).buffer)[0];
  };
  /** @param {number} strength */
  const slots = (strength) =>
    Uint32Array.from([strength, strength * 0.2].flatMap((s) => SLOT_COLOURS.map((name) => pixel(name, s))));
  return {
    css,
    font: `11px ${style.fontFamily}`,
    solid: slots(1),
    tint: slots(0.25),
    path: pixel("path", 1),
    density: pixel("other", 0.45),
  };
}
