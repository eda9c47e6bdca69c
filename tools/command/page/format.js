// Numbers as people read them.

const UNKNOWN = "–";
const WHOLE = new Intl.NumberFormat("en-GB", { maximumFractionDigits: 0 });
const ROUNDED = new Intl.NumberFormat("en-GB", { maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat("en-GB", { style: "percent" });

/** @typedef {[size: number, name: string][]} Units */
/** @type {Units} */
const TIME_UNITS = [
  [1, "ns"],
  [1e3, "µs"],
  [1e6, "ms"],
  [1e9, "s"],
];
/** @type {Units} */
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"].map((name, power) => [1024 ** power, name]);

/** @param {number} value @param {Units} units */
function unitFor(value, units) {
  // What would round up to 1,000 belongs to the next unit.
  return units.findLast(([size]) => Math.abs(value) >= size * 0.9995) ?? units[0];
}

/** @param {number | null} value */
function formatNumber(value) {
  return value === null ? UNKNOWN : (Math.abs(value) >= 1000 ? WHOLE : ROUNDED).format(value);
}

/** @param {number | null} value @param {Units} units */
function formatIn(value, units) {
  if (value === null || Number.isNaN(value)) return UNKNOWN;
  const [size, name] = unitFor(value, units);
  return `${formatNumber(value / size)}\u00a0${name}`;
}

/** @param {number | null} ns */
const formatTime = (ns) => formatIn(ns, TIME_UNITS);
/** @param {number | null} bytes */
const formatBytes = (bytes) => formatIn(bytes, BYTE_UNITS);
/** @param {number} bytesPerSecond */
const formatRate = (bytesPerSecond) => `${formatBytes(bytesPerSecond)}/s`;

/** @param {number} share */
function formatShare(share) {
  return share > 0 && share < 0.005 ? "<1%" : PERCENT.format(share);
}

/**
 * A point in time, with the digits that tell it from one `resolution` later.
 * @param {number} ns @param {number} resolution @param {number} [unitOf] The time that chooses the unit.
 */
function formatInstant(ns, resolution, unitOf = ns) {
  const [size, name] = unitFor(unitOf, TIME_UNITS);
  const digits = Math.max(0, Math.ceil(Math.log10(size / Math.max(1, resolution)) - 1e-9));
  return `${(ns / size).toFixed(digits)}\u00a0${name}`;
}

/** @param {number} count @param {string} noun */
function formatCount(count, noun) {
  return `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}
