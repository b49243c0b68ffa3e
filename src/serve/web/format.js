// Numbers and names as an operator reads them. What is not known stays undefined.

/** @typedef {number | undefined} Maybe */

const PREFIXES = ["", "k", "M", "G", "T", "P", "E"];

/**
 * Three digits and a prefix: "1.25 Gb/s", "17k".
 * @param {Maybe} value
 */
export function scaled(value, unit = "") {
  if (value === undefined) return undefined;
  let rounded = Number(value.toPrecision(3));
  let step = 0;
  for (; rounded >= 1000 && step < PREFIXES.length - 1; step++) rounded /= 1000;
  return `${Number(rounded.toPrecision(3))}${unit && " "}${PREFIXES[step]}${unit}`;
}

/** @param {Maybe} bytesPerSecond */
export const bitRate = (bytesPerSecond) => scaled(bytesPerSecond && 8 * bytesPerSecond, "b/s");

/** @param {Maybe} bytesPerSecond */
export const speed = (bytesPerSecond) => scaled(bytesPerSecond && 8 * bytesPerSecond);

/**
 * @param {Maybe} value
 * @param {number} digits
 */
export function fixed(value, digits, unit = "") {
  if (value === undefined) return undefined;
  return `${value.toFixed(digits).replace("-", "−")}${unit && " "}${unit}`;
}

/** @param {Maybe} value */
export const ratio = (value) => (value === 0 ? "0" : value?.toExponential(1));

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 99.5) return `${Math.round(seconds)} s`;
  return seconds < 5970 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

/** @param {number} milliseconds since 1970 */
export const timeOfDay = (milliseconds) => new Date(milliseconds).toTimeString().slice(0, 8);

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string | undefined} identifier such as "no_carrier" */
export const words = (identifier) => identifier?.replaceAll("_", " ");

/**
 * Those of the parts that are known.
 * @param {(string | false | null | undefined)[]} parts
 */
export const joined = (parts, separator = " · ") =>
  parts.filter(Boolean).join(separator) || undefined;

/** @param {{device?: string | null, port?: string | number | null}} place */
export const portName = ({ device, port }) => joined([device, String(port ?? "")], "/") ?? "";

/** mlx5_2 comes before mlx5_10. */
export const naturally = new Intl.Collator("en", { numeric: true }).compare;
