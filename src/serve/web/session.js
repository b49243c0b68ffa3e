// Asks the daemon again and again while somebody is looking, and knows how old its answers are.

import { Api, Refusal } from "./api.js";
import { Evidence } from "./evidence.js";
import { Traffic } from "./traffic.js";

/** @import { Verdict } from "./api.js" */
/** @typedef {{evidence: Evidence, verdict: Verdict | string, at: number}} Reading */

const WINDOW_SECONDS = 60;
// An answer that is later than this makes the last one old.
const PATIENCE_MS = 4000;

export class Session {
  /** @type {Reading | undefined} */
  reading;
  traffic = new Traffic();
  /** Why the last attempt failed. */
  failure = "";
  /** @type {"" | "needed" | "refused"} */
  token = "";
  paused = false;

  #api = new Api();
  #period;
  #changed;
  #timer = 0;
  #asking = false;

  /**
   * @param {number} periodMs
   * @param {() => void} changed
   */
  constructor(periodMs, changed) {
    this.#period = periodMs;
    this.#changed = changed;
  }

  /** Also after the tab was hidden or the machine slept, until the next answer. */
  get isOld() {
    const age = Date.now() - (this.reading?.at ?? 0);
    return this.paused || Boolean(this.failure) || age > this.#period + PATIENCE_MS;
  }

  /** @param {string} token */
  signIn(token) {
    this.#api.token = token;
    this.token = "";
    return this.refresh();
  }

  togglePause() {
    this.paused = !this.paused;
    return this.refresh();
  }

  async refresh() {
    clearTimeout(this.#timer);
    if (this.isOld) this.#changed();
    if (this.#asking || this.paused || this.token || document.hidden) return;
    this.#asking = true;
    const overdue = setInterval(this.#changed, 1000);
    try {
      const reading = await this.#read();
      if (!this.paused) this.reading = reading;
      this.failure = "";
    } catch (error) {
      this.#fail(error);
    }
    clearInterval(overdue);
    this.#asking = false;
    this.#timer = setTimeout(() => this.refresh(), this.#period);
    this.#changed();
  }

  /**
   * One request at a time, which leaves the daemon's other worker to Prometheus.
   * @returns {Promise<Reading>}
   */
  async #read() {
    const evidence = new Evidence(await this.#api.evidence(WINDOW_SECONDS));
    const verdict = await this.#api.verdict().catch((error) => {
      if (error instanceof Refusal && error.status !== 401) return error.reason;
      throw error;
    });
    const at = Date.now();
    await this.traffic.refresh(this.#api, evidence);
    return { evidence, verdict, at };
  }

  /** @param {unknown} error */
  #fail(error) {
    if (error instanceof Refusal && error.status === 401) {
      this.token = this.#api.token ? "refused" : "needed";
      this.reading = undefined;
      this.failure = "";
    } else if (error instanceof Refusal) {
      this.failure = `The daemon, or a proxy before it, answers ${error.message}.`;
    } else if (error instanceof SyntaxError) {
      this.failure = "What answers is not the daemon.";
    } else {
      this.failure = "The daemon does not answer.";
    }
  }
}
