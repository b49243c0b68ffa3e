// Looks up what the node's series did over the window. What was not measured is undefined.

/** @import { EvidenceReply, Labels, Observation } from "./api.js" */

/**
 * @template T, Key
 * @param {Iterable<T>} items
 * @param {(item: T) => Key} keyOf
 */
export function grouped(items, keyOf) {
  /** @type {Map<Key, [T, ...T[]]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** @param {(number | undefined)[]} values */
export function sum(values) {
  const known = values.filter((value) => value !== undefined);
  return known.length > 0 ? known.reduce((a, b) => a + b) : undefined;
}

// A single reading shows no change, which is not to say that there was none.
/** @param {Observation} counter */
export const riseOf = (counter) => (counter.span_seconds > 0 ? counter.rise : undefined);

/** @param {Observation} counter */
export function rateOf(counter) {
  const rise = riseOf(counter);
  return rise && rise / counter.span_seconds;
}

/**
 * In switchdev mode a device keeps its first port's counters as its own.
 * @param {Labels} labels
 * @param {Labels} wanted
 */
export const matches = (labels, wanted) =>
  Object.entries(wanted).every(
    ([name, value]) => labels[name] === value || (name === "port" && value === "1" && !labels.port),
  );

export class Evidence {
  #byName;
  #byDevice;

  /** @param {EvidenceReply} reply */
  constructor(reply) {
    this.node = reply.node;
    this.seconds = reply.window_seconds;
    this.sources = reply.sources;
    const current = reply.observations.filter((observation) => observation.current);
    this.#byName = grouped(current, ({ name }) => name);
    this.#byDevice = grouped(current, ({ labels }) => labels.device ?? "");
  }

  /**
   * @param {Labels} where
   * @returns {Observation[]}
   */
  ofDevice(where) {
    return (this.#byDevice.get(where.device ?? "") ?? []).filter((o) => matches(o.labels, where));
  }

  /**
   * @param {string} name
   * @param {Labels} where
   * @returns {Observation[]}
   */
  all(name, where = {}) {
    const candidates = where.device ? this.#byDevice.get(where.device) : this.#byName.get(name);
    return (candidates ?? []).filter((o) => o.name === name && matches(o.labels, where));
  }

  /**
   * That a collector shows nothing means little unless it is up.
   * @param {string} collector
   * @param {string} otherwise
   */
  whyNone(collector, otherwise) {
    const idle = this.sources.find((one) => one.collector === collector && one.state !== "up");
    if (!idle) return otherwise;
    const verb = idle.state === "failed" ? "has" : "is";
    return `Not known: the ${collector} collector ${verb} ${idle.state}.`;
  }

  /** @type {(name: string, where: Labels) => Labels} */
  labels = (name, where) => this.all(name, where)[0]?.labels ?? {};

  /** @type {(name: string, where: Labels) => number | undefined} */
  value = (name, where) => this.all(name, where)[0]?.last;

  /** @type {(names: string[], where: Labels) => number | undefined} */
  rise = (names, where) => sum(names.flatMap((name) => this.all(name, where)).map(riseOf));

  /** @type {(names: string[], where: Labels) => number | undefined} */
  rate = (names, where) => sum(names.flatMap((name) => this.all(name, where)).map(rateOf));
}
