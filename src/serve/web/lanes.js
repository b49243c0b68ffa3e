// The light on each lane of a module, against the module's own thresholds.

import { h } from "./dom.js";
import { fixed, naturally, ratio, words } from "./format.js";
import { marked, table } from "./widgets.js";

/** @import { Labels } from "./api.js" */
/** @import { Evidence } from "./evidence.js" */
/** @typedef {"receive" | "transmit"} Direction */

const DARKNESS_DBM = -40;
const FULL_BAR_DB = 15;
const SIGNS = ["receive_power_watts", "transmit_power_watts", "lane_state"];

/** @param {number | undefined} watts */
const dbm = (watts) =>
  watts === undefined ? undefined : Math.max(DARKNESS_DBM, 10 * Math.log10(1000 * watts));

/**
 * @param {Evidence} evidence
 * @param {Labels} cable
 * @returns {Labels[]}
 */
function lanesOf(evidence, cable) {
  const series = SIGNS.flatMap((name) => evidence.all(`fabric_optics_${name}`, cable));
  const numbers = new Set(series.map(({ labels }) => labels.lane ?? ""));
  return [...numbers].sort(naturally).map((lane) => ({ ...cable, lane }));
}

/**
 * @param {Evidence} evidence
 * @param {Labels} at
 * @param {Direction} direction
 */
function light(evidence, { lane, ...cable }, direction) {
  const name = `fabric_optics_${direction}_power`;
  const power = dbm(evidence.value(`${name}_watts`, { ...cable, lane }));
  if (power === undefined) return {};
  /** @param {string} level NaN, which is on neither side of 0, if the module has no such limit */
  const above = (level) =>
    power - (dbm(evidence.value(`${name}_threshold_watts`, { ...cable, level })) ?? NaN);
  const passes = (/** @type {string} */ level) =>
    above(`low_${level}`) < 0 || above(`high_${level}`) > 0;
  const margin = Number.isNaN(above("low_alarm")) ? undefined : above("low_alarm");
  /** @param {string | undefined} text */
  const judged = (text) => {
    if (text && passes("alarm")) return marked("critical", text);
    return text && passes("warning") ? marked("warning", text) : text;
  };
  return { margin, marginText: judged(fixed(margin, 1)), powerText: judged(fixed(power, 1)) };
}

/**
 * @param {Evidence} evidence
 * @param {Labels} cable
 */
export function laneMargins(evidence, cable) {
  const gauges = lanesOf(evidence, cable).map((at) => {
    const { margin, marginText } = light(evidence, at, "receive");
    if (margin === undefined) return undefined;
    const width = `${Math.round(100 * Math.min(Math.max(margin / FULL_BAR_DB, 0), 1))}%`;
    const bar = h("svg", { class: "bar" }, h("rect", { width, height: "100%" }));
    return h("span", { class: "lane", title: `lane ${at.lane}` }, marginText, bar);
  });
  return gauges.some(Boolean) ? h("div", { class: "lanes" }, gauges) : undefined;
}

/**
 * @param {Evidence} evidence
 * @param {Labels} cable
 */
export function laneTable(evidence, cable) {
  const lanes = lanesOf(evidence, cable);
  if (lanes.length === 0) return undefined;
  /** @type {(name: string, at: Labels) => number | undefined} */
  const value = (name, at) => evidence.value(`fabric_optics_${name}`, at);
  const milli = (/** @type {number | undefined} */ units) => units && 1000 * units;
  /** @type {Record<string, (at: Labels) => Element | string | undefined>} */
  const numbers = {
    "Received, dBm": (at) => light(evidence, at, "receive").powerText,
    "Margin, dB": (at) => light(evidence, at, "receive").marginText,
    "Sent, dBm": (at) => light(evidence, at, "transmit").powerText,
    "Bias, mA": (at) => fixed(milli(value("bias_amperes", at)), 1),
    "SNR, dB": (at) => fixed(value("receive_snr_decibels", at), 1),
    BER: (at) => ratio(value("pre_fec_error_ratio", { ...at, side: "media" })),
  };
  return table(
    [
      { title: "Lane", cell: ({ lane }) => lane },
      {
        title: "State",
        cell: (at) => words(evidence.labels("fabric_optics_lane_state", at).state),
      },
      ...Object.entries(numbers).map(
        ([title, cell]) => /** @type {const} */ ({ title, cell, kind: "number" }),
      ),
    ],
    lanes,
    ({ lane }) => ({ "data-key": lane }),
  );
}
