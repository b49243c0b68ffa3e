// A row for each cable: this end, the module and its lanes, and the far end.

import { h } from "./dom.js";
import { grouped } from "./evidence.js";
import { duration, fixed, joined, naturally, portName, ratio, speed, words } from "./format.js";
import { laneMargins, laneTable } from "./lanes.js";
import { factList, note, quiet, section, table } from "./widgets.js";

/** @import { Labels } from "./api.js" */
/** @import { Evidence } from "./evidence.js" */
/** @import { Column, Folds } from "./widgets.js" */
/** @typedef {{name: string, at: Labels}} Cable */

// Any of these shows that there is a cable, or a place for one.
const SIGNS = ["fabric_link_up", "fabric_optics_info", "fabric_neighbor_entries"];

/**
 * A bonded port has several. A virtual function has none of its own.
 * @param {Evidence} evidence
 * @returns {Cable[]}
 */
function cablesOf(evidence) {
  const places = SIGNS.flatMap((name) => evidence.all(name))
    .map(({ labels: { device, port, netdev } }) => ({ device, port, netdev }))
    .filter(({ device }) => !evidence.labels("fabric_rdma_device_info", { device }).parent);
  return [...grouped(places, (at) => `${portName(at)} ${at.netdev ?? ""}`)]
    .map(([name, [at]]) => ({ name, at }))
    .sort((a, b) => naturally(a.name, b.name));
}

/**
 * The settings that both ends must agree on, in the same words for each.
 * @param {Evidence} evidence
 * @param {"link" | "neighbor"} end
 * @param {Labels} at
 */
function settings(evidence, end, at) {
  const mtu = evidence.value(`fabric_${end}_mtu_bytes`, at);
  const pfc = evidence.all(`fabric_${end}_pfc_enabled`, at);
  const priorities = pfc.filter(({ last }) => last).map(({ labels }) => labels.priority);
  return joined([
    mtu !== undefined && `MTU ${mtu}`,
    pfc.length > 0 && `PFC ${joined(priorities.sort(), ",") ?? "off"}`,
  ]);
}

/**
 * @param {Evidence} evidence
 * @param {Labels} at
 */
function link(evidence, at) {
  if (evidence.value("fabric_link_enabled", at) === 0) return h("b", {}, "disabled");
  const up = evidence.value("fabric_link_up", at);
  if (up === undefined) return undefined;
  const { reason } = evidence.labels("fabric_link_down_reason_info", at);
  const { active } = evidence.labels("fabric_link_fec_info", at);
  const rate = speed(evidence.value("fabric_link_speed_bytes_per_second", at));
  return [
    up ? joined(["up", rate, active && `FEC ${active}`]) : [h("b", {}, "down"), " ", words(reason)],
    h("small", {}, settings(evidence, "link", at)),
  ].flat();
}

/**
 * @param {Evidence} evidence
 * @param {Labels} at
 */
function farEnd(evidence, at) {
  const neighbors = evidence.all("fabric_neighbor_info", at).map(({ labels }) => {
    const its = { ...at, switch: labels.switch, switch_port: labels.switch_port };
    const vlan = evidence.value("fabric_neighbor_vlan_id", its);
    return h(
      "div",
      {},
      h("b", {}, labels.switch ?? labels.switch_id),
      " ",
      labels.switch_port,
      h(
        "small",
        {},
        joined([settings(evidence, "neighbor", its), vlan !== undefined && `VLAN ${vlan}`]),
      ),
    );
  });
  if (neighbors.length > 0) return neighbors;
  const { cause } = evidence.labels("fabric_neighbor_silent", at);
  return cause && quiet(`none heard: ${words(cause)}`);
}

/**
 * @param {Evidence} evidence
 * @param {Labels} at
 */
function module(evidence, at) {
  const [info] = evidence.all("fabric_optics_info", at);
  if (!info) return undefined;
  const { vendor, part_number: part, serial } = info.labels;
  const temperature = fixed(evidence.value("fabric_optics_temperature_celsius", at), 0, "°C");
  return [joined([vendor, part], " "), h("small", {}, joined([serial, temperature]))];
}

/**
 * @param {Evidence} evidence
 * @param {Labels} at
 */
function detail(evidence, at) {
  const optics = evidence.labels("fabric_optics_info", at);
  const neighbor = evidence.labels("fabric_neighbor_info", at);
  const down = evidence.labels("fabric_link_down_reason_info", at);
  const age = evidence.value("fabric_neighbor_age_seconds", at);
  const facts = factList({
    Module: joined([optics.form_factor, optics.interface, words(optics.media), optics.standard]),
    Revision: joined([optics.revision, optics.firmware && `firmware ${optics.firmware}`]),
    State: words(evidence.labels("fabric_optics_module_state", at).state),
    Supply: fixed(evidence.value("fabric_optics_voltage_volts", at), 2, "V"),
    "Down for": words(joined([down.reason, down.detail], ": ")),
    "Top speed": speed(evidence.value("fabric_link_max_speed_bytes_per_second", at)),
    Network: evidence.labels("fabric_neighbor_entries", at).network,
    Neighbour: joined([neighbor.kind, neighbor.switch_id, neighbor.switch_port_description]),
    "Unchanged for": age !== undefined && duration(age),
  });
  return h("div", { class: "panes" }, facts, laneTable(evidence, at));
}

/**
 * @param {Evidence} evidence
 * @param {Folds} folds
 */
export function cablesSection(evidence, folds) {
  const cables = cablesOf(evidence);
  if (cables.length === 0) {
    return section("Cables", undefined, note("No link, module or neighbour was read."));
  }
  /** @type {Column<Cable>[]} */
  const columns = [
    {
      title: "This end",
      cell: ({ name, at }) => [
        folds.button(`cable ${name}`, portName(at) || at.netdev),
        " ",
        quiet(at.device && at.netdev),
      ],
    },
    { title: "Link", cell: ({ at }) => link(evidence, at) },
    { title: "Far end", cell: ({ at }) => farEnd(evidence, at) },
    { title: "Module", cell: ({ at }) => module(evidence, at) },
    {
      title: "BER",
      kind: "number",
      hint: "The bit error rate before FEC",
      cell: ({ at }) =>
        ratio(
          evidence.value("fabric_link_pre_fec_error_ratio", at) ??
            evidence.value("fabric_mlxlink_bit_error_ratio", { ...at, stage: "raw" }),
        ),
    },
    {
      title: "Receive margin by lane, dB",
      kind: "wide",
      hint: "How far each lane's light is above the module's low alarm",
      cell: ({ at }) => laneMargins(evidence, at),
    },
    {
      title: "Transmit",
      kind: "number",
      hint: "The margin of the dimmest transmitter",
      cell: ({ at }) =>
        fixed(evidence.value("fabric_optics_transmit_margin_decibels", at), 1, "dB"),
    },
  ];
  return section(
    "Cables",
    undefined,
    table(
      columns,
      cables,
      ({ name }) => ({ "data-key": name }),
      ({ name, at }) => folds.isOpen(`cable ${name}`) && detail(evidence, at),
    ),
  );
}
