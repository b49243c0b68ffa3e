// The last ten minutes of each port's traffic. Only what is new is asked of the daemon.

import { matches } from "./evidence.js";
import { bitRate, scaled } from "./format.js";

/** @import { Api, Labels, Series } from "./api.js" */
/** @import { Evidence } from "./evidence.js" */
/** @typedef {{from: number, to: number, rate: number}} Step */

const KEPT_SECONDS = 600;
// A pass takes time, and its readings must not fall between two requests.
const OVERLAP_SECONDS = 10;
// Two replies may round the time of one reading differently.
const JITTER_SECONDS = 0.01;

// The first of these that a port has stands for its traffic. Soft-RoCE counts no bytes.
const MEASURES = [
  {
    sent: "fabric_rdma_transmit_bytes_total",
    received: "fabric_rdma_receive_bytes_total",
    format: bitRate,
  },
  {
    sent: "fabric_rdma_transmit_packets_total",
    received: "fabric_rdma_receive_packets_total",
    format: (/** @type {number | undefined} */ rate) => scaled(rate, "pkt/s"),
  },
];

/**
 * @param {Evidence} evidence
 * @param {Labels} port
 */
export const measureOf = (evidence, port) =>
  MEASURES.find(({ sent }) => evidence.all(sent, port).length > 0);

export class Traffic {
  /** @type {Map<string, Series>} */
  #series = new Map();
  /** @type {Map<string, number>} when each metric was last asked for, by the browser's clock */
  #asked = new Map();

  // In seconds since 1970, by the daemon's clock.
  from = 0;
  to = 0;

  /**
   * @param {Api} api
   * @param {Evidence} evidence
   */
  async refresh(api, evidence) {
    const used = evidence
      .all("fabric_rdma_port_info")
      .map(({ labels: { device, port } }) => measureOf(evidence, { device, port }));
    const names = MEASURES.filter((m) => used.includes(m)).flatMap((m) => [m.sent, m.received]);
    if (names.length === 0) return;
    const now = Date.now();
    const missed = (now - Math.min(...names.map((name) => this.#asked.get(name) ?? 0))) / 1000;
    const seconds = Math.min(KEPT_SECONDS, Math.ceil(Math.abs(missed)) + OVERLAP_SECONDS);
    this.#add((await api.history(seconds, names)).series);
    this.#asked = new Map(names.map((name) => [name, now]));
  }

  /** @param {Series[]} news */
  #add(news) {
    for (const series of news) {
      const [first] = series.points;
      if (!first) continue;
      const key = JSON.stringify([series.name, series.labels]);
      const known = this.#series.get(key)?.points ?? [];
      const earlier = known.filter(([time]) => time < first[0] - JITTER_SECONDS);
      this.#series.set(key, { ...series, points: [...earlier, ...series.points] });
    }
    const ends = news.flatMap(({ points }) => points.at(-1)?.[0] ?? []);
    if (ends.length > 0) this.to = Math.max(...ends);
    const oldest = this.to - KEPT_SECONDS;
    this.from = this.to;
    for (const [key, { points }] of this.#series) {
      // The reading before the oldest stays: an idle stretch has only its two ends.
      while (points[0] && (points[1] ?? points[0])[0] < oldest) points.shift();
      if (points[0]) this.from = Math.max(oldest, Math.min(this.from, points[0][0]));
      else this.#series.delete(key);
    }
  }

  /**
   * The rate between each two readings. There is none across a reset.
   * @param {string} name
   * @param {Labels} port
   * @returns {Step[]}
   */
  steps(name, port) {
    const series = [...this.#series.values()].find(
      (one) => one.name === name && matches(one.labels, port),
    );
    return (series?.points ?? []).flatMap(([to, after], index, points) => {
      const [from, before] = points[index - 1] ?? [to, after];
      if (after < before || to <= from) return [];
      return [{ from, to, rate: (after - before) / (to - from) }];
    });
  }
}
