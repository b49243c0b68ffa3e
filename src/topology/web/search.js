// Finds jobs, machines, domains and ports by any of their names.

import { counted, joined, portName } from "../../serve/web/format.js";
import { fullName } from "./fabric.js";

/** @import { Fabric, Machine, Port } from "./fabric.js" */
/** @import { Selection } from "./selection.js" */

/**
 * @typedef {{
 *   kind: string, title: string, remark?: string, machines: Machine[],
 *   address: (selection: Selection) => string,
 * }} Match
 */

/**
 * Every word must occur in one of a thing's names. Those with more whole names come first.
 * @param {Fabric} fabric
 * @param {string} query
 */
export function search(fabric, query) {
  const wanted = query.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {[number, Match][]} */
  const found = [];
  /** @type {(names: (string | undefined)[], describe: () => Match) => void} */
  const consider = (names, describe) => {
    const text = ` ${names.join(" ").toLowerCase()} `;
    if (!wanted.every((word) => text.includes(word))) return;
    found.push([wanted.filter((word) => text.includes(` ${word} `)).length, describe()]);
  };
  if (wanted.length === 0) return [];

  for (const job of fabric.jobs.values()) {
    consider([job.name, ...job.name.split("/"), ...job.pods], () => ({
      kind: "job",
      title: job.name,
      remark: counted(job.hosts.size, "host"),
      machines: [...job.hosts],
      address: (selection) => selection.toJob(job),
    }));
  }
  for (const machine of fabric.machines) {
    consider([machine.name, machine.id], () => ({
      kind: machine.kind,
      title: machine.name,
      remark: machine.hasNamesake ? machine.id : undefined,
      machines: [machine],
      address: (selection) => selection.toMachine(machine),
    }));
  }
  for (const domain of fabric.domains.values()) {
    consider([domain.name], () => ({
      kind: domain.level,
      title: domain.name,
      remark: counted(domain.hosts.length, "host"),
      machines: [],
      address: (selection) => selection.toDomain(domain),
    }));
  }
  for (const machine of fabric.machines) {
    // Whoever asks for a machine does not want each of its ports as well.
    const name = machine.name.toLowerCase();
    if (wanted.every((word) => name.includes(word))) continue;
    for (const port of machine.ports) {
      const { name: own, device, number, netdev, serial, module } = port;
      const names = [name, own, device, portName({ device, port: number }), netdev, serial, module];
      consider(names, () => portMatch(port));
    }
  }
  return found.sort(([a], [b]) => b - a).map(([, match]) => match);
}

/**
 * @param {Port} port
 * @returns {Match}
 */
const portMatch = (port) => ({
  kind: "port",
  title: fullName(port),
  remark: joined([...port.peers.map((peer) => `to ${fullName(peer)}`), port.serial]),
  machines: [port.machine],
  address: (selection) => selection.toMachine(port.machine, port),
});
