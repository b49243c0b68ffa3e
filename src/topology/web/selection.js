// What the reader has chosen. It lives in the address's fragment, so that a link or Back restores it.

import { joined } from "../../serve/web/format.js";

/** @import { Domain, Fabric, Job, Machine, Port } from "./fabric.js" */

/** @typedef {Record<string, string | undefined>} Keys */

/** @type {Keys} */
const NO_SUBJECT = {
  host: undefined,
  switch: undefined,
  id: undefined,
  port: undefined,
  domain: undefined,
  q: undefined,
};

export class Selection {
  /** @type {Keys} */
  #keys;

  /**
   * @param {Fabric} fabric
   * @param {string} fragment
   */
  constructor(fabric, fragment) {
    const keys = Object.fromEntries(new URLSearchParams(fragment.slice(1)));
    this.#keys = keys;
    this.machine =
      fabric.hosts.find(({ name }) => name === keys.host) ??
      fabric.switches.find(({ name, id }) => name === keys.switch && (keys.id ?? id) === id);
    this.port = this.machine?.ports.find(({ name }) => name === keys.port);
    this.domain = fabric.domains.get(keys.domain ?? "");
    this.job = fabric.jobs.get(keys.job ?? "");
    this.query = keys.q ?? "";
    this.showsNames = keys.names ? keys.names === "on" : undefined;
    /** What an address from another map asks for in vain. */
    this.missing = joined([
      !this.machine && (keys.host ?? keys.switch),
      !this.port && keys.port,
      !this.domain && keys.domain,
      !this.job && keys.job,
    ]);
  }

  /** @param {Keys} changes */
  with(changes) {
    const fragment = new URLSearchParams();
    for (const [key, value] of Object.entries({ ...this.#keys, ...changes })) {
      if (value) fragment.set(key, value);
    }
    return `#${fragment}`;
  }

  /**
   * A job's footprint stays while its machines are looked at.
   * @param {Machine} machine
   * @param {Port} [port]
   */
  toMachine({ kind, name, id, hasNamesake }, port) {
    const own = { [kind]: name, id: hasNamesake ? id : undefined, port: port?.name };
    return this.with({ ...NO_SUBJECT, ...own });
  }

  /** @param {Domain} domain */
  toDomain({ level, name }) {
    return this.with({ ...NO_SUBJECT, domain: `${level}/${name}` });
  }

  /** @param {Job | undefined} job */
  toJob(job) {
    return this.with({ ...NO_SUBJECT, job: job?.name });
  }

  /** One step out: from a search, a port, a machine or domain, and at last a job. */
  toWider() {
    if (this.query) return this.with({ q: undefined });
    if (this.port) return this.with({ port: undefined });
    return this.toJob((this.machine ?? this.domain) && this.job);
  }
}
