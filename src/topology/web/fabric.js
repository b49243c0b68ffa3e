// The map as a graph of machines, ports and domains, from the data that export_html.cpp writes.

import { grouped } from "../../serve/web/evidence.js";
import { naturally } from "../../serve/web/format.js";

/** @import { Severity } from "../../serve/web/api.js" */

/** @typedef {[machine: number, port: string, peer: number, peerPort: string]} CableRow */
/** @typedef {{labels: string[], rows: [machine: number, value: number, ...labels: string[]][]}} Answer */
/**
 * Machines are numbered through the hosts, then the switches, then the strangers.
 * @typedef {{
 *   levels: string[],
 *   hosts: [name: string, absentSince: number, ...domains: string[]][],
 *   switches: [name: string, id: string][],
 *   strangers: string[],
 *   domains: [level: string, name: string, switches: number[]][],
 *   cables: CableRow[],
 *   oddities: [node: number | string, kind: string, port: string, peer: string, detail: string][],
 *   at: number | null,
 *   readings: Record<string, Answer>,
 * }} Data
 */

/**
 * @typedef {{
 *   number: number, kind: "host" | "switch", name: string, id?: string, hasNamesake?: boolean,
 *   absentSince?: number, isStranger?: boolean, status?: Severity, domains: Domain[],
 *   ports: Port[], findings: Finding[], oddities: Oddity[], jobs: Job[],
 * }} Machine
 */
/**
 * A bond has two peers, and a port that the map does not know has none.
 * @typedef {{
 *   machine: Machine, name: string, peers: Port[], device?: string, number?: string,
 *   netdev?: string, module?: string, serial?: string, margin?: number, speed?: number,
 *   hears?: string,
 * }} Port
 */
/** @typedef {{level: string, name: string, hosts: Machine[], switches: Machine[]}} Domain */
/** @typedef {{machine: Machine, port?: Port, check: string, severity: Severity, scope: string, part?: string}} Finding */
/**
 * `place` stands in where the map has no such machine, as for an adapter with no name.
 * @typedef {{machine?: Machine, port?: Port, place: string, kind: string, peer: string, detail: string}} Oddity
 */
/** @typedef {{name: string, flags?: string[], pods: Set<string>, hosts: Set<Machine>, ports: Set<Port>}} Job */

export class Fabric {
  /** @type {Map<string, Domain>} by level and name */
  domains = new Map();
  /** @type {Map<string, Job>} */
  jobs = new Map();
  /** @type {Finding[]} */
  findings = [];

  /** @param {Data} data */
  constructor(data) {
    /** When health and jobs were read, in Unix time. */
    this.at = data.at ?? undefined;
    this.machines = [
      ...data.hosts.map(([name, absentSince]) => blank("host", name, { absentSince })),
      ...data.switches.map(([name, id]) => blank("switch", name, { id })),
      ...data.strangers.map((name) => blank("host", name, { isStranger: true })),
    ].map((machine, number) => Object.assign(machine, { number }));
    this.hosts = this.machines.filter(({ kind }) => kind === "host");
    this.switches = this.machines.filter(({ kind }) => kind === "switch");
    for (const alike of grouped(this.switches, ({ name }) => name).values()) {
      for (const machine of alike) machine.hasNamesake = alike.length > 1;
    }

    data.hosts.forEach(([, , ...names], number) => {
      names.forEach((name, level) => name && this.#join(number, data.levels[level] ?? "", name));
    });
    for (const [level, name, switches] of data.domains) {
      for (const number of switches) this.#join(number, level, name);
    }

    this.cableCount = data.cables.length;
    for (const [one, port, other, otherPort] of data.cables) {
      connect(portOf(this.machine(one), port), portOf(this.machine(other), otherPort));
    }
    this.oddities = data.oddities.map(([node, kind, name, peer, detail]) => {
      const machine = typeof node === "number" ? this.machine(node) : undefined;
      const port = machine && name ? portOf(machine, name) : undefined;
      /** @type {Oddity} */
      const oddity = { machine, port, place: `${node} ${name}`.trim(), kind, peer, detail };
      machine?.oddities.push(oddity);
      return oddity;
    });
  }

  /** @param {number} number */
  machine(number) {
    const machine = this.machines[number];
    if (!machine) throw new RangeError(`there is no machine ${number}`);
    return machine;
  }

  /**
   * @param {number} number
   * @param {string} level
   * @param {string} name
   */
  #join(number, level, name) {
    const machine = this.machine(number);
    const domain = this.domains.get(`${level}/${name}`) ?? { level, name, hosts: [], switches: [] };
    this.domains.set(`${level}/${name}`, domain);
    (machine.kind === "host" ? domain.hosts : domain.switches).push(machine);
    machine.domains.push(domain);
  }
}

/**
 * @param {Machine["kind"]} kind
 * @param {string} name
 * @param {Partial<Machine>} more
 * @returns {Machine}
 */
function blank(kind, name, more) {
  const lists = { domains: [], ports: [], findings: [], oddities: [], jobs: [] };
  return { number: 0, kind, name, ...lists, ...more };
}

/**
 * It is made if need be. Ports with no name are all different.
 * @param {Machine} machine
 * @param {string} name
 */
export function portOf(machine, name) {
  const known = name && machine.ports.find((port) => port.name === name);
  if (known) return known;
  /** @type {Port} */
  const port = { machine, name, peers: [] };
  machine.ports.push(port);
  return port;
}

/**
 * @param {Port} one
 * @param {Port} other
 */
function connect(one, other) {
  one.peers.push(other);
  other.peers.push(one);
}

/**
 * @param {Machine} machine
 * @param {string} level
 */
export const domainOf = (machine, level) => machine.domains.find((it) => it.level === level);

/** @param {Port} port */
export const fullName = ({ machine, name }) => `${machine.name} ${name}`.trim();

/**
 * @template {{name: string}} Named
 * @param {Iterable<Named>} things
 */
export const byName = (things) => [...things].sort((a, b) => naturally(a.name, b.name));
