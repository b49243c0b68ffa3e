// The daemon's API, and the shapes of its replies.

/** @typedef {Record<string, string | undefined>} Labels */
/** @typedef {"ok" | "unknown" | "warning" | "critical"} Severity */
/** @typedef {{device: string | null, port: string | null, netdev: string | null}} Place */

/**
 * @typedef {Place & {
 *   check: string, severity: Severity, scope: string, evidence: string, next: string,
 *   switch: string | null, switch_port: string | null, module_serial: string | null,
 *   cable_label: string | null, owners: string[], symptoms: string[],
 * }} Finding
 */
/**
 * @typedef {{
 *   status: Severity, window_seconds: number, findings: Finding[],
 *   not_checked: (Place & {check: string, reason: string})[],
 * }} Verdict
 */
/**
 * @typedef {{
 *   name: string, labels: Labels, last: number, span_seconds: number, current: boolean,
 *   rise?: number, peak_per_second?: number,
 * }} Observation
 */
/**
 * @typedef {{collector: string, source: string | null, state: string,
 *   problems: {message: string}[]}} Source
 */
/**
 * @typedef {{node: string, window_seconds: number, sources: Source[],
 *   observations: Observation[]}} EvidenceReply
 */
/** @typedef {{name: string, labels: Labels, points: [number, number][]}} Series */

const PATIENCE_MS = 10_000;

/** An answer other than the one that was asked for. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} text
   */
  constructor(status, text) {
    const reason = text.trim().slice(0, 200);
    super(`${status}: ${reason}`);
    this.reason = reason;
    this.status = status;
  }
}

export class Api {
  // Not in the browser's storage: behind a proxy, other programs' pages have the same origin.
  token = "";

  /** @returns {Promise<Verdict>} */
  verdict() {
    return this.#get("checks", "", []);
  }

  /**
   * @param {number} seconds
   * @returns {Promise<EvidenceReply>}
   */
  evidence(seconds) {
    return this.#get("evidence", `${seconds}s`, []);
  }

  /**
   * @param {number} seconds
   * @param {string[]} names
   * @returns {Promise<{series: Series[]}>}
   */
  history(seconds, names) {
    return this.#get("history", `${seconds}s`, names);
  }

  /**
   * @param {string} route
   * @param {string} span
   * @param {string[]} names
   */
  async #get(route, span, names) {
    const url = new URL(`api/v1/${route}`, location.origin + location.pathname);
    if (span) url.searchParams.set("window", span);
    for (const name of names) url.searchParams.append("name", name);
    const response = await fetch(url, {
      headers: this.token ? { Authorization: `Bearer ${this.token}` } : {},
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (!response.ok) throw new Refusal(response.status, await response.text());
    return response.json();
  }
}
