// A row for each port. Virtual functions are folded under their parent.

import { h } from "./dom.js";
import { grouped } from "./evidence.js";
import { counted, duration, joined, naturally, portName, scaled, speed } from "./format.js";
import { ownersOf } from "./owners.js";
import { portDetail } from "./port_detail.js";
import { sparklineColumn } from "./sparkline.js";
import { measureOf } from "./traffic.js";
import { marked, note, quiet, section, table } from "./widgets.js";

/** @import { Finding, Labels } from "./api.js" */
/** @import { Evidence } from "./evidence.js" */
/** @import { Traffic } from "./traffic.js" */
/** @import { Column, Folds } from "./widgets.js" */
/** @typedef {{name: string, at: Labels, netdev?: string, parent?: string}} Port */

const STATES = [undefined, "down", "init", "armed", "active", "active defer"];
const ERRORS = [
  "fabric_rdma_symbol_errors_total",
  "fabric_rdma_link_downed_total",
  "fabric_rdma_link_error_recoveries_total",
  "fabric_rdma_receive_errors_total",
  "fabric_rdma_transmit_discards_total",
  "fabric_rdma_icrc_errors_total",
  "fabric_rdma_out_of_sequence_total",
  "fabric_rdma_sequence_naks_received_total",
  "fabric_rdma_ack_timeouts_total",
  "fabric_rdma_out_of_buffer_total",
  "fabric_rdma_retries_exceeded_total",
  "fabric_link_crc_errors_total",
  "fabric_link_fec_uncorrectable_blocks_total",
];
const CNPS = ["fabric_rdma_cnp_sent_total", "fabric_rdma_cnp_handled_total"];
const PAUSES = [
  "fabric_link_pause_received_total",
  "fabric_link_pause_sent_total",
  "fabric_link_pfc_received_total",
  "fabric_link_pfc_sent_total",
];

/**
 * @param {Evidence} evidence
 * @returns {Port[]}
 */
function portsOf(evidence) {
  const ports = evidence.all("fabric_rdma_port_info").map(({ labels }) => {
    const { device, port, netdev } = labels;
    const { parent } = evidence.labels("fabric_rdma_device_info", { device });
    return { name: portName(labels), at: { device, port }, netdev, parent };
  });
  // A function whose parent is not shown stands by itself.
  const devices = new Set(ports.map(({ at }) => at.device));
  return ports
    .map((port) => (devices.has(port.parent) ? port : { ...port, parent: undefined }))
    .sort((a, b) => naturally(a.name, b.name));
}

/** @param {string | undefined} count */
const unlessZero = (count) => (count === "0" ? quiet(count) : count && h("b", {}, count));

/**
 * @param {Evidence} evidence
 * @param {Labels} at
 */
function errors(evidence, at) {
  const count = scaled(evidence.rise(ERRORS, at));
  const mayHideSome = evidence.all("fabric_rdma_counter_saturated", at).some(({ last }) => last);
  const title = "A counter is stuck at its maximum";
  return count && mayHideSome ? h("b", { title }, `≥ ${count}`) : unlessZero(count);
}

/**
 * @param {Evidence} evidence
 * @param {Traffic} traffic
 * @param {Finding[]} findings the gravest first
 * @param {Folds} folds
 */
export function portsSection(evidence, traffic, findings, folds) {
  const ports = portsOf(evidence);
  if (ports.length === 0) {
    return section("Ports", undefined, note("No RDMA port is in sight. See the collectors below."));
  }
  const families = grouped(ports, ({ parent }) => parent ?? "");
  /** @type {(port: Port) => Port[]} */
  const childrenOf = (port) =>
    ports.findLast(({ at }) => at.device === port.at.device) === port
      ? (families.get(port.at.device ?? "") ?? [])
      : [];
  const rows = (families.get("") ?? []).flatMap((port) =>
    folds.isOpen(`functions ${port.name}`) ? [port, ...childrenOf(port)] : [port],
  );

  /** @type {(those: Port[]) => Finding | undefined} */
  const gravest = (those) =>
    findings.find(({ device, port }) =>
      those.some(({ at }) => at.device === device && (!port || at.port === String(port))),
    );
  /** @type {(port: Port, direction: "sent" | "received") => string | undefined} */
  const rate = ({ at }, direction) => {
    const measure = measureOf(evidence, at);
    return measure?.format(evidence.rate([measure[direction]], at));
  };
  /** @param {Port} port */
  const functions = (port) => {
    const children = childrenOf(port);
    if (children.length === 0) return families.size > 1 ? "" : undefined;
    const [label, worst] = [counted(children.length, "VF"), gravest(children)];
    return folds.button(`functions ${port.name}`, worst ? marked(worst.severity, label) : label);
  };
  /** @param {Port} port */
  const finding = (port) => {
    const worst = gravest([port]);
    if (worst) return h("a", { href: "#verdict" }, marked(worst.severity, worst.check));
    return gravest(ports) && "";
  };

  /** @type {Column<Port>[]} */
  const columns = [
    { title: "Port", cell: (p) => [folds.button(`port ${p.name}`, p.name), " ", quiet(p.netdev)] },
    { title: "Functions", cell: functions },
    {
      title: "State",
      cell: ({ at }) => {
        const state = STATES[evidence.value("fabric_rdma_port_state", at) ?? 0];
        return state === "active" ? state : state && h("b", {}, state);
      },
    },
    {
      title: "Speed",
      kind: "number",
      cell: ({ at }) => speed(evidence.value("fabric_rdma_port_speed_bytes_per_second", at)),
    },
    sparklineColumn(rows, evidence, traffic),
    { title: "↑ Sent", kind: "number", cell: (port) => rate(port, "sent") },
    { title: "↓ Received", kind: "number", cell: (port) => rate(port, "received") },
    {
      title: "Errors",
      kind: "number",
      hint: "Damaged, lost and dropped packets, timeouts and losses of the link, in the window",
      cell: ({ at }) => errors(evidence, at),
    },
    {
      title: "CNP/s",
      kind: "number",
      hint: "Congestion notifications, sent and handled",
      cell: ({ at }) => unlessZero(scaled(evidence.rate(CNPS, at))),
    },
    {
      title: "Pause/s",
      kind: "number",
      hint: "Pause and PFC frames, sent and received",
      cell: ({ at }) => unlessZero(scaled(evidence.rate(PAUSES, at))),
    },
    { title: "Finding", cell: finding },
    {
      title: "In use by",
      kind: "wide",
      cell: (port) =>
        ownersOf(
          evidence,
          [port, ...childrenOf(port)].map(({ at }) => at.device),
        ),
    },
  ];
  return section(
    "Ports",
    joined([
      counted(ports.length, "port"),
      `rates and errors are of the last ${duration(evidence.seconds)}`,
      "a dash was not measured",
    ]),
    table(
      columns,
      rows,
      (port) => ({ "data-key": port.name, class: port.parent && "child" }),
      (port) => folds.isOpen(`port ${port.name}`) && portDetail(evidence, port.at),
    ),
  );
}
