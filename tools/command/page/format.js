// Numbers as people read them. Times, sizes, counts and percentages get the digits of the text report.

const UNKNOWN = "–";
const WHOLE = new Intl.NumberFormat("en-GB", { maximumFractionDigits: 0 });
const ROUNDED = new Intl.NumberFormat("en-GB", { maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat("en-GB", { style: "percent" });

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

/**
 * Rounds an exact half to the even digit, as C++ does and JavaScript does not.
 * @param {(decimals: number) => string} print @param {number} decimals
 */
function halfToEven(print, decimals) {
  const tie = /^(.*[02468])\.?50{24}(e.*)?$/.exec(print(decimals + 25));
  return tie ? tie[1] + (tie[2] ?? "") : print(decimals);
}

/** @param {number} value @param {number} decimals */
const fixed = (value, decimals) => halfToEven((digits) => value.toFixed(digits), decimals);

/** A count in full, and any other number to six digits, as `%g` prints it. @param {number | null} value */
function formatNumber(value) {
  if (value === null) return UNKNOWN;
  if (Number.isInteger(value) && value >= 0 && value < 1e18) return WHOLE.format(BigInt(value));
  const [digits, exponent] = halfToEven((decimals) => value.toExponential(decimals), 5).split("e");
  const power = Number(exponent);
  if (power >= -4 && power < 6) return String(Number(`${digits}e${exponent}`));
  return `${Number(digits)}e${exponent[0]}${exponent.slice(1).padStart(2, "0")}`;
}

/** To three digits, for ratios and means. @param {number} value */
function formatRoughly(value) {
  return (value >= 1000 ? WHOLE : ROUNDED).format(value);
}

/** In the largest unit of which there is one. @param {number} value @param {number} base @param {string[]} units */
function scaled(value, base, units) {
  let power = 0;
  // What would round up to 1,000 belongs to the next unit.
  for (; Math.abs(value) >= 999.5 && power + 1 < units.length; power++) value /= base;
  return { value, power };
}

/** @param {number | null} amount @param {number} base @param {string[]} units */
function formatIn(amount, base, units) {
  if (amount === null || Number.isNaN(amount)) return UNKNOWN;
  const { value, power } = scaled(amount, base, units);
  const size = Math.abs(value);
  const decimals = power === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${fixed(value, decimals)}\u00a0${units[power]}`;
}

/** @param {number | null} ns */
const formatTime = (ns) => formatIn(ns, 1000, TIME_UNITS);
/** @param {number | null} bytes */
const formatBytes = (bytes) => formatIn(bytes, 1024, BYTE_UNITS);
/** @param {number} bytesPerSecond */
const formatRate = (bytesPerSecond) => `${formatBytes(bytesPerSecond)}/s`;
/** For tables. @param {number} share */
const formatPercent = (share) => `${fixed(100 * share, 1)}%`;

/** For sentences. @param {number} share */
function formatShare(share) {
  return share > 0 && share < 0.005 ? "<1%" : PERCENT.format(share);
}

/**
 * A point in time, with the digits that tell it from one `resolution` later.
 * @param {number} ns @param {number} resolution @param {number} [unitOf] The time that chooses the unit.
 */
function formatInstant(ns, resolution, unitOf = ns) {
  const { power } = scaled(unitOf, 1000, TIME_UNITS);
  const size = 1000 ** power;
  const digits = Math.max(0, Math.ceil(Math.log10(size / Math.max(1, resolution)) - 1e-9));
  return `${(ns / size).toFixed(digits)}\u00a0${TIME_UNITS[power]}`;
}

/** @param {number} count @param {string} noun */
function formatCount(count, noun) {
  return `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}
