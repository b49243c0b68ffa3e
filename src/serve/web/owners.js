// The Pods, jobs and services that use the devices.

import { grouped, sum } from "./evidence.js";
import { joined, naturally, scaled } from "./format.js";
import { marked, note, quiet, section, table } from "./widgets.js";

/** @import { Labels, Observation } from "./api.js" */
/** @import { Evidence } from "./evidence.js" */

const LABELS = [
  "namespace",
  "pod",
  "container",
  "workload",
  "slurm_job",
  "user",
  "unit",
  "command",
];
const QUEUE_PAIRS = "fabric_owner_queue_pairs";
const REGISTERED = "fabric_owner_registered_bytes";
const SIGNS = ["fabric_owner_contexts", QUEUE_PAIRS, REGISTERED, "fabric_rdma_owner_info"];
const NAMED_AT_A_PORT = 2;
// It has a queue pair on every port, for management, and is nobody's work.
const MANAGEMENT = "[ib_core]";

/**
 * @param {Evidence} evidence
 * @param {Labels} where
 */
const holdings = (evidence, where) =>
  SIGNS.flatMap((name) => evidence.all(name, where)).filter(
    ({ labels }) => labels.user || labels.command !== MANAGEMENT,
  );

/** @param {Labels} labels */
export const ownerKey = (labels) => JSON.stringify(LABELS.map((name) => labels[name]));

/**
 * As the commands name an owner.
 * @param {Labels} labels
 */
export function ownerName({ slurm_job: job, namespace, pod, unit, command }) {
  if (job) return `job ${job}`;
  return (pod && joined([namespace, pod], "/")) ?? unit ?? command ?? "unknown";
}

/**
 * @param {Evidence} evidence
 * @param {(string | undefined)[]} devices a device, and its virtual functions
 */
export function ownersOf(evidence, devices) {
  const series = devices.flatMap((device) => holdings(evidence, { device }));
  // Every device that the collector has looked at has this series.
  const wasRead = evidence.value("fabric_owner_overflow", { device: devices[0] }) !== undefined;
  if (series.length === 0) return wasRead ? quiet("nobody") : undefined;
  const names = [...new Set(series.map(({ labels }) => ownerName(labels)))].sort(naturally);
  const more = names.length - NAMED_AT_A_PORT;
  return joined([...names.slice(0, NAMED_AT_A_PORT), more > 0 && `${more} more`], ", ");
}

/**
 * @param {Observation[]} series
 * @param {string} name
 */
const total = (series, name) =>
  sum(series.filter((one) => one.name === name).map(({ last }) => last));

/** @param {Observation[]} series */
function queuePairs(series) {
  const counted = series.filter(({ name, last }) => name === QUEUE_PAIRS && last);
  const states = [...grouped(counted, ({ labels }) => labels.state ?? "")];
  if (states.length === 0) return undefined;
  return states.flatMap(([state, those], index) => {
    const text = `${total(those, QUEUE_PAIRS)} ${state}`;
    return [index > 0 && ", ", ["error", "sqe"].includes(state) ? marked("warning", text) : text];
  });
}

/** @param {Evidence} evidence */
export function ownersSection(evidence) {
  const owners = [...grouped(holdings(evidence, {}), ({ labels }) => ownerKey(labels))]
    .map(([key, series]) => ({ key, series, labels: series[0].labels }))
    .sort((a, b) => naturally(ownerName(a.labels) + a.key, ownerName(b.labels) + b.key));
  if (owners.length === 0) {
    return section("Owners", undefined, note(evidence.whyNone("owners", "None was seen.")));
  }
  /** @type {(series: Observation[]) => string} */
  const devices = (series) =>
    [...new Set(series.map(({ labels }) => labels.device ?? ""))].sort(naturally).join(", ");
  return section(
    "Owners",
    undefined,
    table(
      [
        {
          title: "Owner",
          cell: ({ labels }) => [
            ownerName(labels),
            " ",
            quiet(joined([labels.container, labels.workload, labels.user])),
          ],
        },
        { title: "Devices", cell: ({ series }) => devices(series) },
        { title: "Queue pairs", cell: ({ series }) => queuePairs(series) },
        {
          title: "Memory",
          kind: "number",
          hint: "Registered memory",
          cell: ({ series }) => scaled(total(series, REGISTERED), "B"),
        },
      ],
      owners,
      ({ key }) => ({ "data-key": key }),
    ),
  );
}
