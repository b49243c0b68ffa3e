// A port's traffic over time: what it sent above the axis, and what it received below.

import { h } from "./dom.js";

/** @import { Step } from "./traffic.js" */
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
export function sparkline(sent, received, scale, description) {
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
