// What an unfolded port shows: its adapter, and every counter that moved.

import { h } from "./dom.js";
import { rateOf, riseOf } from "./evidence.js";
import { duration, fixed, joined, scaled } from "./format.js";
import { factList, marked, note, table } from "./widgets.js";

/** @import { Labels, Observation } from "./api.js" */
/** @import { Evidence } from "./evidence.js" */

const PLACE = ["device", "port"];
const COUNTERS = /^fabric_(rdma|link|pci|devlink|mlxlink)_(?!owner_).*_total$/;

/**
 * The series as PromQL names it, less the port.
 * @param {Observation} counter
 */
function seriesName({ name, labels }) {
  const pairs = Object.entries(labels).filter(([label]) => !PLACE.includes(label));
  const inner = pairs.map(([label, value]) => `${label}=${JSON.stringify(value)}`).join(",");
  return inner ? `${name}{${inner}}` : name;
}

/**
 * @param {Evidence} evidence
 * @param {Labels} at
 */
function adapterFacts(evidence, at) {
  const { device } = at;
  const info = evidence.labels("fabric_rdma_device_info", { device });
  const pcie = (/** @type {string} */ link) =>
    joined(
      [
        scaled(evidence.value(`${link}_speed_transfers_per_second`, { device }), "T/s"),
        fixed(evidence.value(`${link}_lanes`, { device }), 0, "lanes"),
      ],
      ", ",
    );
  const [trained, possible] = [pcie("fabric_pci_link"), pcie("fabric_pci_link_max")];
  const saturated = evidence.all("fabric_rdma_counter_saturated", at).filter(({ last }) => last);
  return factList({
    Adapter: joined([info.model, info.board, info.driver]),
    Firmware: info.firmware,
    GUID: info.guid,
    "Link layer": evidence.labels("fabric_rdma_port_info", at).link_layer,
    PCIe: joined([info.pci_address, trained, possible !== trained && `can do ${possible}`]),
    "NUMA node": info.numa_node,
    Addresses: joined(
      evidence.all("fabric_address_info", { device }).map(({ labels }) => labels.address),
      ", ",
    ),
    "Stuck at their maximum":
      saturated.length > 0 &&
      marked("unknown", saturated.map(({ labels }) => labels.counter).join(", ")),
  });
}

/**
 * @param {Evidence} evidence
 * @param {Labels} at
 */
export function portDetail(evidence, at) {
  const moved = evidence.ofDevice(at).filter((o) => COUNTERS.test(o.name) && riseOf(o));
  const counters = table(
    [
      { title: "Counter", cell: (counter) => h("code", {}, seriesName(counter)) },
      { title: "Rose by", kind: "number", cell: (counter) => scaled(riseOf(counter)) },
      { title: "Mean/s", kind: "number", cell: (counter) => scaled(rateOf(counter)) },
      { title: "Peak/s", kind: "number", cell: (counter) => scaled(counter.peak_per_second) },
    ],
    moved,
    (counter) => ({ "data-key": seriesName(counter) }),
  );
  return h(
    "div",
    { class: "panes" },
    adapterFacts(evidence, at),
    moved.length > 0
      ? counters
      : note(`No counter was seen to rise in the last ${duration(evidence.seconds)}.`),
  );
}
