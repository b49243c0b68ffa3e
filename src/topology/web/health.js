// What the findings say of a machine, a link or a job. Only a daemon's verdict makes anything OK.

/** @import { Severity } from "../../serve/web/api.js" */
/** @import { Finding, Job, Machine, Port } from "./fabric.js" */

/** @type {Severity[]} */
export const GRAVEST_FIRST = ["critical", "warning", "unknown", "ok"];

/** @param {string | undefined} text */
export const severityIn = (text) => GRAVEST_FIRST.find((it) => it === text) ?? "unknown";

/** @type {(a: Severity, b: Severity) => number} */
export const byGravity = (a, b) => GRAVEST_FIRST.indexOf(a) - GRAVEST_FIRST.indexOf(b);

/** @type {(a: Severity, b: Severity) => Severity} */
export const graver = (a, b) => (byGravity(a, b) < 0 ? a : b);

/** @param {Severity} severity */
export const isSick = (severity) => severity === "warning" || severity === "critical";

/** @type {(findings: Finding[], least: Severity) => Severity} */
const gravest = (findings, least) => findings.map((it) => it.severity).reduce(graver, least);

/** @param {Machine} machine */
export const healthOf = (machine) => gravest(machine.findings, machine.status ?? "unknown");

/**
 * Those of both ends of its cable.
 * @param {Port} port
 */
export const findingsOn = (port) =>
  [port, ...port.peers].flatMap((end) => end.machine.findings.filter((it) => it.port === end));

/** @param {Port} port */
export function healthOfLink(port) {
  /** @type {(end: Port) => boolean} */
  const isWatched = ({ machine, device, netdev }) =>
    (machine.status ?? "unknown") !== "unknown" && Boolean(device ?? netdev);
  return gravest(findingsOn(port), [port, ...port.peers].some(isWatched) ? "ok" : "unknown");
}

/**
 * Its own, and those at the far ends of its cables.
 * @param {Machine} machine
 */
export const findingsAround = (machine) => [
  ...new Set([...machine.findings, ...machine.ports.flatMap(findingsOn)]),
];

/**
 * Those on the links that it uses, and those of its hosts that are not about a link.
 * @param {Job} job
 */
export const findingsUnder = (job) => [
  ...new Set([
    ...[...job.ports].flatMap(findingsOn),
    ...[...job.hosts].flatMap((host) => host.findings.filter(({ port }) => !port)),
  ]),
];

/** @param {Job} job */
export function healthOfJob(job) {
  const isWatched = [...job.hosts].every(({ status = "unknown" }) => status !== "unknown");
  return gravest(findingsUnder(job), isWatched ? "ok" : "unknown");
}

/** @param {Port} port */
export const jobsOn = (port) =>
  [port, ...port.peers].flatMap((end) => end.machine.jobs.filter((job) => job.ports.has(end)));
