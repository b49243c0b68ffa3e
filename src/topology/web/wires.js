// Draws cables over the plan: the sick, the odd and the selected, and all where they are few.

import { h } from "../../serve/web/dom.js";
import { byGravity, healthOfLink, isSick } from "./health.js";
import { tileId } from "./plan.js";

/** @import { Fabric, Machine, Port } from "./fabric.js" */
/** @import { Selection } from "./selection.js" */

// More lines than this hide what they are drawn over.
const FEW = 96;
const MOST_SICK = 400;

/**
 * The plan must be in the document, since its layout says where the cables end.
 * @param {Fabric} fabric
 * @param {Selection} selection
 */
export function drawWires(fabric, selection) {
  const canvas = document.getElementById("wires");
  if (!canvas) return;
  const origin = canvas.getBoundingClientRect();
  /** @param {Machine} machine */
  const placeOf = (machine) => document.getElementById(tileId(machine))?.getBoundingClientRect();

  /** @type {Map<string, Element>} */
  const wires = new Map();
  for (const [port, looks] of wanted(fabric, selection)) {
    for (const { machine: peer } of port.peers) {
      // Parallel cables are one line, and the last word on it counts.
      const key = [port.machine.number, peer.number].sort().join();
      const [one, other] = [placeOf(port.machine), placeOf(peer)];
      wires.delete(key);
      if (one && other) wires.set(key, h("path", { class: looks, d: curve(one, other, origin) }));
    }
  }
  canvas.replaceChildren(...wires.values());
}

/**
 * Those that matter most come last, and so lie on top.
 * @param {Fabric} fabric
 * @param {Selection} selection
 * @returns {[Port, string][]}
 */
function wanted(fabric, { machine, port, job }) {
  const all = fabric.cableCount <= FEW ? fabric.machines.flatMap(({ ports }) => ports) : [];
  const ofJob = job && job.ports.size <= FEW ? [...job.ports] : [];
  const chosen = port ? [port] : (machine?.ports ?? ofJob);
  const odd = fabric.oddities.flatMap((it) => it.port ?? []).slice(0, FEW);
  const sick = fabric.findings
    .filter(({ severity }) => isSick(severity))
    .sort((a, b) => byGravity(a.severity, b.severity))
    .flatMap((it) => it.port ?? []);
  const sickShown = [
    ...sick.slice(0, MOST_SICK),
    ...chosen.filter((it) => isSick(healthOfLink(it))),
  ];
  /** @type {(ports: Port[], looks: (port: Port) => string) => [Port, string][]} */
  const as = (ports, looks) => ports.map((it) => [it, looks(it)]);
  return [
    ...as(all, () => "plain-wire"),
    ...as(chosen, () => "chosen"),
    ...as(odd, () => "odd"),
    ...as(sickShown.reverse(), (it) => `sick ${healthOfLink(it)}`),
  ];
}

/**
 * From the bottom of the upper tile to the top of the lower; an arch between two of one row.
 * @param {DOMRect} one
 * @param {DOMRect} other
 * @param {DOMRect} origin
 */
function curve(one, other, origin) {
  const [upper, lower] = one.top <= other.top ? [one, other] : [other, one];
  /** @type {(tile: DOMRect, y: number) => string} */
  const at = (tile, y) =>
    `${(tile.left + tile.width / 2 - origin.left).toFixed(1)},${(y - origin.top).toFixed(1)}`;
  const isOneRow = lower.top < upper.bottom;
  const start = isOneRow ? upper.top : upper.bottom;
  const middle = isOneRow ? start - upper.height : (start + lower.top) / 2;
  return `M${at(upper, start)}C${at(upper, middle)} ${at(lower, middle)} ${at(lower, lower.top)}`;
}
