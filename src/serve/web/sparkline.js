// A port's traffic over time: what it sent above the axis, and what it received below.

import { h } from "./dom.js";
import { duration } from "./format.js";
import { measureOf } from "./traffic.js";

/** @import { Evidence } from "./evidence.js" */
/** @import { Port } from "./ports.js" */
/** @import { Step, Traffic } from "./traffic.js" */
/** @import { Column } from "./widgets.js" */
/** @typedef {{from: number, to: number, most: number}} Scale */

const WIDTH = 160;
const HALF_HEIGHT = 13;

/**
 * Where nothing was measured nothing is drawn, not even the axis.
 * @param {Step[]} steps
 * @param {Scale} scale
 * @param {1 | -1} downward
 */
function outline(steps, { from, to, most }, downward) {
  const x = (/** @type {number} */ time) => ((WIDTH * (time - from)) / (to - from)).toFixed(1);
  const y = (/** @type {number} */ rate) =>
    (downward * (0.5 + ((HALF_HEIGHT - 1) * rate) / (most || 1))).toFixed(1);
  return steps
    .map((step, index) => {
      const start = steps[index - 1]?.to === step.from ? "" : `M${x(step.from)} 0`;
      const end = steps[index + 1]?.from === step.to ? "" : "V0Z";
      return `${start}V${y(step.rate)}H${x(step.to)}${end}`;
    })
    .join("");
}

/**
 * @param {Step[]} sent
 * @param {Step[]} received
 * @param {Scale} scale
 * @param {string} description
 */
function sparkline(sent, received, scale, description) {
  const viewBox = `0 ${-HALF_HEIGHT} ${WIDTH} ${2 * HALF_HEIGHT}`;
  return h(
    "span",
    { class: "sparkline", role: "img", title: description },
    h(
      "svg",
      { viewBox, preserveAspectRatio: "none" },
      h("path", { class: "sent", d: outline(sent, scale, -1) }),
      h("path", { class: "received", d: outline(received, scale, 1) }),
    ),
  );
}

/**
 * Ports that count the same thing share a scale, so that the odd rail stands out.
 * @param {Port[]} ports
 * @param {Evidence} evidence
 * @param {Traffic} traffic
 * @returns {Column<Port>}
 */
export function sparklineColumn(ports, evidence, traffic) {
  const lines = ports.flatMap((port) => {
    const measure = measureOf(evidence, port.at);
    if (!measure) return [];
    const sent = traffic.steps(measure.sent, port.at);
    const received = traffic.steps(measure.received, port.at);
    const peak = Math.max(...[...sent, ...received].map(({ rate }) => rate));
    return peak >= 0 ? [{ port, measure, sent, received, peak }] : [];
  });
  const tops = new Map(lines.toSorted((a, b) => a.peak - b.peak).map((l) => [l.measure, l.peak]));
  const peaks = [...tops].map(([measure, most]) => measure.format(most)).join(" and ");
  const { from, to } = traffic;
  return {
    title: `Last ${duration(to - from)}, peak ${peaks}`,
    kind: "wide",
    hint: "Sent above the axis and received below it, on one scale for all ports",
    cell(port) {
      const line = lines.find((one) => one.port === port);
      if (!line) return undefined;
      const scale = { from, to, most: tops.get(line.measure) ?? 0 };
      return sparkline(line.sent, line.received, scale, `peak ${line.measure.format(line.peak)}`);
    },
  };
}
