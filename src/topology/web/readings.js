// Puts what Prometheus answered on the machines and ports of the map. readings.cpp has the queries.

import { joined, portName } from "../../serve/web/format.js";
import { ownerName } from "../../serve/web/owners.js";
import { fullName, portOf } from "./fabric.js";
import { graver, severityIn } from "./health.js";

/** @import { Labels } from "../../serve/web/api.js" */
/** @import { Answer, Fabric, Finding, Job, Machine, Port } from "./fabric.js" */

const DAEMON = /^fabricscope(\.service)?$/;

/**
 * @param {Fabric} fabric
 * @param {Record<string, Answer>} answers
 */
export function addReadings(fabric, answers) {
  /** @type {(name: string, add: (machine: Machine, labels: Labels, value: number) => void) => void} */
  const each = (name, add) => {
    const { labels = [], rows = [] } = answers[name] ?? {};
    for (const [number, value, ...texts] of rows) {
      const known = labels.map((label, at) => [label, texts[at] || undefined]);
      add(fabric.machine(number), Object.fromEntries(known), value);
    }
  };

  // A virtual function has no cable but that of its physical function.
  /** @type {Map<string, string | undefined>} */
  const parents = new Map();
  each("functions", ({ number }, { device, parent }) => parents.set(`${number} ${device}`, parent));
  /** @type {(machine: Machine, labels: Labels) => Labels} */
  const physical = (machine, labels) => {
    const device = parents.get(`${machine.number} ${labels.device}`);
    return device ? { device } : labels;
  };

  each("neighbors", addNeighbor);
  each("ports", identify);
  each("speeds", (machine, labels, value) => {
    for (const port of portsAt(machine, labels)) port.speed = value;
  });
  each("modules", (machine, labels) => {
    const module = joined([labels.vendor, labels.part_number], " ");
    Object.assign(identify(machine, labels), { module, serial: labels.serial });
  });
  each("margins", (machine, labels, value) => {
    identify(machine, labels).margin = value;
  });
  each("statuses", (machine, { status }) => {
    machine.status = graver(machine.status ?? "ok", severityIn(status));
  });
  each("findings", (machine, labels) => {
    const place = physical(machine, labels);
    const isPort = place.netdev ?? place.port;
    const port = portsAt(machine, place)[0] ?? (isPort ? identify(machine, place) : undefined);
    const { check = "", severity, scope = "", device, gpu } = labels;
    const part = gpu ? `GPU ${gpu}` : device === port?.device ? undefined : device;
    /** @type {Finding} */
    const finding = { machine, port, check, severity: severityIn(severity), scope, part };
    machine.findings.push(finding);
    fabric.findings.push(finding);
  });
  each("owners", (machine, scraped) => {
    // Kubernetes' discovery puts the daemon's own Pod on a series that has none.
    const isPod = !(scraped.slurm_job ?? scraped.unit ?? scraped.command);
    const labels = isPod ? scraped : { ...scraped, pod: undefined, workload: undefined };
    // The daemon's probes are no job.
    if (DAEMON.test((isPod ? labels.container : (labels.unit ?? labels.command)) ?? "")) return;
    const job = jobOf(fabric, labels);
    if (!job.hosts.has(machine)) machine.jobs.push(job);
    job.hosts.add(machine);
    if (labels.pod) job.pods.add(labels.pod);
    for (const port of portsAt(machine, physical(machine, labels))) job.ports.add(port);
  });
}

/**
 * The map calls a port by its netdev, its device and number, or its device alone.
 * @param {Machine} machine
 * @param {Labels} labels with no `port`, they stand for all ports of the device
 */
function portsAt(machine, { device, port: number, netdev }) {
  return machine.ports.filter((port) =>
    port.device && device
      ? port.device === device && (!number || port.number === number)
      : port.name && [netdev, device, portName({ device, port: number })].includes(port.name),
  );
}

/**
 * @param {Machine} machine
 * @param {Labels} labels
 * @param {Port | undefined} [likely] is taken if no port has that name
 */
function identifyAs(machine, labels, likely) {
  const name = labels.netdev ?? portName(labels);
  const port = portsAt(machine, labels)[0] ?? likely ?? portOf(machine, name);
  port.name ||= name;
  port.device ??= labels.device;
  port.number ??= labels.port;
  port.netdev ??= labels.netdev;
  return port;
}

/** @type {(machine: Machine, labels: Labels) => Port} */
const identify = (machine, labels) => identifyAs(machine, labels);

/**
 * A map from a file may have other names for a host's ports, or none. The far end tells which is
 * which.
 * @param {Machine} machine
 * @param {Labels} labels
 */
function addNeighbor(machine, labels) {
  /** @type {(peer: Port) => boolean} */
  const isHeard = (peer) =>
    peer.machine.name === labels.switch && (!peer.name || peer.name === labels.switch_port);
  const likely = machine.ports.find((it) => !it.device && !it.netdev && it.peers.some(isHeard));
  const port = identifyAs(machine, labels, likely);
  const heard = joined([labels.switch, labels.switch_port], " ");
  if (!port.peers.map(fullName).includes(heard ?? "")) port.hears = joined([port.hears, heard]);
}

/**
 * The Pods of a workload are one job. `flags` select it in `fabricscope why`.
 * @param {Fabric} fabric
 * @param {Labels} labels
 */
function jobOf(fabric, labels) {
  const { slurm_job: id, workload, pod } = labels;
  const name = ownerName({ ...labels, pod: workload ?? pod });
  const flags = id
    ? ["--slurm-job", id]
    : (workload ?? pod)
      ? [workload ? "--workload" : "--pod", name]
      : undefined;
  /** @type {Job} */
  const fresh = { name, flags, pods: new Set(), hosts: new Set(), ports: new Set() };
  const job = fabric.jobs.get(name) ?? fresh;
  fabric.jobs.set(name, job);
  return job;
}
