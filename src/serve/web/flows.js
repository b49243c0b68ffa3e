// Who sent how much to whom, within the window.

import { rateOf } from "./evidence.js";
import { bitRate, duration, joined, naturally, scaled } from "./format.js";
import { ownerKey, ownerName } from "./owners.js";
import { note, quiet, section, table } from "./widgets.js";

/** @import { Labels } from "./api.js" */
/** @import { Evidence } from "./evidence.js" */
/** @import { Folds } from "./widgets.js" */

const UNFOLDED_FLOWS = 12;

/**
 * @param {Evidence} evidence
 * @param {Folds} folds
 */
export function flowsSection(evidence, folds) {
  const flows = evidence
    .all("fabric_flow_bytes_total")
    .map((bytes) => {
      const { labels } = bytes;
      const key = [ownerName(labels), labels.device, labels.peer, labels.operation].join(" ");
      return { labels, key: key + ownerKey(labels), rate: rateOf(bytes) };
    })
    .filter(({ rate }) => rate !== 0)
    .sort((a, b) => (b.rate ?? 0) - (a.rate ?? 0));
  if (flows.length === 0) {
    return section("Flows", undefined, note(evidence.whyNone("flows", "None was seen.")));
  }
  /** @param {Labels} labels */
  const isEstimate = (labels) =>
    evidence
      .all("fabric_flow_estimated_bytes_total", { device: labels.device })
      .some((part) => part.rise && ownerKey(part.labels) === ownerKey(labels));
  // In the order of their names, so that rows keep their places while the rates move.
  const shown = flows
    .slice(0, folds.isOpen("flows") ? undefined : UNFOLDED_FLOWS)
    .sort((a, b) => naturally(a.key, b.key));
  return section(
    "Flows",
    joined([
      `over the last ${duration(evidence.seconds)}`,
      shown.some(({ labels }) => isEstimate(labels)) && "~ is an estimate from samples",
    ]),
    table(
      [
        { title: "Owner", cell: ({ labels }) => ownerName(labels) },
        {
          title: "Path",
          cell: ({ labels }) => [`${labels.device} → ${labels.peer} `, quiet(labels.operation)],
        },
        {
          title: "Rate",
          kind: "number",
          cell: ({ labels, rate }) =>
            rate === undefined ? rate : `${isEstimate(labels) ? "~" : ""}${bitRate(rate)}`,
        },
        {
          title: "Msg/s",
          kind: "number",
          cell: ({ labels }) => scaled(evidence.rate(["fabric_flow_messages_total"], labels)),
        },
      ],
      shown,
      ({ key }) => ({ "data-key": key }),
    ),
    flows.length > UNFOLDED_FLOWS &&
      folds.button("flows", `${flows.length - UNFOLDED_FLOWS} smaller ones`),
  );
}
