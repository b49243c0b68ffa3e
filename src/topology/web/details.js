// The side panel: all that is known of what is selected.

import { h } from "../../serve/web/dom.js";
import { grouped } from "../../serve/web/evidence.js";
import { bitRate, counted, fixed, joined, portName } from "../../serve/web/format.js";
import { factList, note, quiet, section, table } from "../../serve/web/widgets.js";
import { byName, domainOf } from "./fabric.js";
import {
  findingsAround,
  findingsOn,
  findingsUnder,
  graver,
  healthOf,
  healthOfJob,
  healthOfLink,
  jobsOn,
} from "./health.js";
import {
  figure,
  findingList,
  healthMark,
  inLine,
  jobLink,
  jobList,
  listed,
  oddityList,
  placeLink,
  some,
  timestamp,
} from "./lists.js";

/** @import { Severity } from "../../serve/web/api.js" */
/** @import { Child } from "../../serve/web/dom.js" */
/** @import { Domain, Fabric, Job, Machine, Port } from "./fabric.js" */
/** @import { Selection } from "./selection.js" */

/** @type {Record<string, string | undefined>} */
const LEVEL_TITLES = {
  leaf: "Leaf",
  spine: "Spine",
  core: "Core",
  "storage-leaf": "Storage leaf",
  "nvlink-domain": "NVLink",
};

/**
 * @param {Fabric} fabric
 * @param {Selection} selection
 */
export function details(fabric, selection) {
  const { port, machine, domain, job } = selection;
  if (port) return aboutPort(selection, port);
  if (machine) return aboutMachine(selection, machine);
  if (domain) return aboutDomain(selection, domain);
  return job ? aboutJob(fabric, selection, job) : overview(fabric, selection);
}

/**
 * @param {Fabric} fabric
 * @param {Selection} selection
 */
function overview(fabric, selection) {
  const unheard = fabric.hosts.filter(({ status }) => !status);
  const isRead = unheard.length < fabric.hosts.length;
  const why = fabric.at
    ? "Prometheus had no verdict of any host at that time."
    : "Exported without --prometheus, this file has the cabling alone: no health, jobs or modules.";
  return [
    !isRead && section("Health", "not known", note(why)),
    findingList(selection, fabric.findings) ||
      (isRead && section("Findings", undefined, note("No host that reported has a finding."))),
    oddityList(selection, fabric.oddities),
    jobList(selection, fabric.jobs.values()),
    isRead &&
      listed("Unheard", unheard, (host) =>
        h("li", { class: "row" }, placeLink(selection, host), quiet("no verdict in Prometheus")),
      ),
  ];
}

/**
 * @param {Selection} selection
 * @param {string} kind
 * @param {string} name
 * @param {Severity} health
 * @param {Record<string, Child>} facts
 */
const subject = (selection, kind, name, health, facts) =>
  h(
    "section",
    { id: "subject", "aria-label": kind },
    h("p", { class: "row" }, quiet(kind), h("a", { href: selection.toWider() }, "Back (Esc)")),
    h("h2", {}, name),
    factList({ Health: healthMark(health), ...facts }),
  );

/**
 * @param {Selection} selection
 * @param {Domain} domain
 */
const domainLink = (selection, domain) => h("a", { href: selection.toDomain(domain) }, domain.name);

/**
 * @param {Selection} selection
 * @param {Machine} machine
 */
function aboutMachine(selection, machine) {
  const { kind, name, id, absentSince, isStranger, domains, ports, oddities } = machine;
  const places = domains.map((it) => [
    LEVEL_TITLES[it.level] ?? it.level,
    domainLink(selection, it),
  ]);
  return [
    subject(selection, kind, name, healthOf(machine), {
      Id: id,
      ...Object.fromEntries(places),
      "Absent since": absentSince ? timestamp(absentSince) : undefined,
      Place: isStranger && "not in the map",
    }),
    findingList(selection, findingsAround(machine)),
    oddityList(selection, oddities),
    ports.length > 0 && section("Ports", figure(ports.length), portTable(selection, byName(ports))),
    jobList(selection, [...machine.jobs, ...ports.flatMap(jobsOn)]),
  ];
}

/**
 * @param {Selection} selection
 * @param {Port} port
 */
const farEnd = (selection, { peers }) =>
  inLine(peers.map((peer) => placeLink(selection, peer.machine, peer))) || undefined;

/**
 * The end of a cable whose module is known.
 * @param {Port} port
 */
const lit = (port) => [port, ...port.peers].find(({ serial }) => serial) ?? port;

/**
 * @param {Selection} selection
 * @param {Port[]} ports
 */
const portTable = (selection, ports) =>
  table(
    [
      {
        title: "Port",
        cell: (port) => [
          healthMark(healthOfLink(port), ""),
          port.name
            ? h("a", { href: selection.toMachine(port.machine, port) }, port.name)
            : quiet("unnamed"),
        ],
      },
      { title: "Far end", cell: (port) => farEnd(selection, port) },
      {
        title: "Module",
        hint: "At this end, or else at the host's",
        cell: (port) => lit(port).serial,
      },
      {
        title: "Margin",
        kind: "number",
        hint: "The dimmest received lane, above the module's low alarm",
        cell: (port) => fixed(lit(port).margin, 1, "dB"),
      },
    ],
    ports,
    () => ({}),
  );

/**
 * @param {Selection} selection
 * @param {Port} port
 */
function aboutPort(selection, port) {
  const { machine, name, device, number, netdev, speed, hears, peers } = port;
  const ends = [port, ...peers];
  const findings = findingsOn(port);
  const far = peers[0];
  return [
    subject(selection, "port", `${machine.name} ${name}`, healthOfLink(port), {
      [machine.kind === "host" ? "Host" : "Switch"]: placeLink(selection, machine),
      Device: joined([portName({ device, port: number }), netdev !== name && netdev]),
      Speed: bitRate(speed ?? far?.speed),
      "Far end": farEnd(selection, port) ?? "not in the map",
      Heard: hears,
      Module: joined([port.module, port.serial]),
      "Light margin": fixed(port.margin, 1, "dB"),
      "Far module": joined([far?.module, far?.serial]),
      "Far margin": fixed(far?.margin, 1, "dB"),
    }),
    findingList(selection, findings),
    findings[0] &&
      note(
        `For the evidence and what to do, run fabricscope check on ${findings[0].machine.name}.`,
      ),
    oddityList(
      selection,
      ends.flatMap((end) => end.machine.oddities.filter((it) => it.port === end)),
    ),
    jobList(selection, jobsOn(port)),
  ];
}

/**
 * @param {Selection} selection
 * @param {Domain} domain
 */
function aboutDomain(selection, { level, name, hosts, switches }) {
  const machines = [...hosts, ...switches];
  const health = hosts.length > 0 ? hosts.map(healthOf).reduce(graver) : "unknown";
  return [
    subject(selection, level, name, health, {
      Hosts: figure(hosts.length),
      Switches: switches.length > 0 && figure(switches.length),
    }),
    findingList(
      selection,
      machines.flatMap(({ findings }) => findings),
    ),
    oddityList(
      selection,
      machines.flatMap(({ oddities }) => oddities),
    ),
    jobList(
      selection,
      hosts.flatMap(({ jobs }) => jobs),
    ),
    listed("Members", [...byName(switches), ...byName(hosts)], (machine) =>
      h(
        "li",
        { class: "row" },
        h("span", {}, healthMark(healthOf(machine), ""), placeLink(selection, machine)),
        quiet(machine.kind),
      ),
    ),
  ];
}

/**
 * @param {Fabric} fabric
 * @param {Selection} selection
 * @param {Job} job
 */
function aboutJob(fabric, selection, job) {
  /** @param {string} level */
  const spread = (level) => {
    const members = grouped(job.hosts, (host) => domainOf(host, level));
    return [...members].flatMap(([domain, hosts]) => (domain ? [{ ...domain, own: hosts }] : []));
  };
  const spans = [
    some(spread("leaf").length, "leaf", "leaves"),
    ...["spine", "core", "nvlink-domain"].map(
      (level) =>
        spread(level).length > 0 && some(spread(level).length, level.replace("nvlink-", "NVLink ")),
    ),
  ];
  const sharers = [...job.ports].flatMap(jobsOn).filter((other) => other !== job);
  const at = ["--at", timestamp(fabric.at ?? 0)];
  const command = job.flags && ["fabricscope", "why", "--prometheus", "URL", ...job.flags, ...at];
  return [
    subject(selection, "job", job.name, healthOfJob(job), {
      Hosts: figure(job.hosts.size),
      Pods: job.pods.size > 0 && figure(job.pods.size),
      Ports: figure(job.ports.size),
      Spans: joined(spans, ", "),
      "Shares ports": inLine([...new Set(sharers)].map((it) => jobLink(selection, it))),
      "If it is slow":
        command &&
        h(
          "code",
          {},
          command.flatMap((word) => [h("span", {}, forShell(word)), " "]),
        ),
    }),
    findingList(selection, findingsUnder(job)),
    listed("Leaves", byName(spread("leaf")), (leaf) =>
      h(
        "li",
        { class: "row" },
        domainLink(selection, leaf),
        quiet(`${leaf.own.length} of ${counted(leaf.hosts.length, "host")}`),
      ),
    ),
  ];
}

/** @param {string} word */
const forShell = (word) => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
