// The fabric as boxes within boxes: cores, spines and leaves, each with its switches on top.

import { h } from "../../serve/web/dom.js";
import { grouped } from "../../serve/web/evidence.js";
import { joined, words } from "../../serve/web/format.js";
import { SEVERITIES } from "../../serve/web/widgets.js";
import { byName, domainOf } from "./fabric.js";
import { graver, healthOf, isSick } from "./health.js";
import { ODD, healthMark, healthWord, some } from "./lists.js";

/** @import { Severity } from "../../serve/web/api.js" */
/** @import { Domain, Fabric, Machine } from "./fabric.js" */
/** @import { Selection } from "./selection.js" */

const TREE = ["core", "spine", "leaf"];
const MOST_HOSTS_WITH_NAMES = 32;
const MOST_HOSTS_WITH_LARGE_TILES = 256;
const IN_JOB = "●";

/**
 * @param {Fabric} fabric
 * @param {Selection} selection
 */
export const showsNames = (fabric, selection) =>
  selection.showsNames ?? fabric.hosts.length <= MOST_HOSTS_WITH_NAMES;

/**
 * @param {Fabric} fabric
 * @param {Selection} selection
 * @param {Set<Machine> | undefined} found by a search
 */
export function plan(fabric, selection, found) {
  const hasNames = showsNames(fabric, selection);
  const footprint = footprintOf(selection);
  const { domain: chosen } = selection;
  const lit = found ?? (chosen && new Set([...chosen.hosts, ...chosen.switches])) ?? footprint;
  const near = new Set(
    (selection.port ? [selection.port] : (selection.machine?.ports ?? []))
      .flatMap(({ peers }) => peers)
      .map(({ machine }) => machine),
  );
  const farEnds = sickFarEnds(fabric);
  const undrawn = new Set(fabric.machines);
  // The plan is one stop for Tab, and the arrows move within it.
  const entrance = selection.machine ?? fabric.hosts[0];

  /** @param {Machine} machine */
  function tile(machine) {
    const health = healthOf(machine);
    const isChosen = machine === selection.machine;
    const isOdd = machine.oddities.length > 0;
    const isInJob = footprint?.has(machine);
    const farEnd = farEnds.get(machine);
    const stays = isChosen || near.has(machine) || (!found && (isSick(health) || farEnd));
    const looks = [
      ...["tile", machine.kind, health],
      isOdd && "odd",
      isInJob && "in-job",
      farEnd && `far-${farEnd}`,
      near.has(machine) && "near",
      found?.has(machine) && "found",
      lit && !lit.has(machine) && !stays && "dim",
    ];
    const label = joined([
      machine.name,
      healthWord(health),
      ...new Set(machine.findings.map(({ check }) => words(check))),
      ...new Set(machine.oddities.map(({ kind }) => kind)),
      farEnd && "has a sick link",
      isInJob && selection.job?.name,
    ]);
    const sign = isSick(health) ? SEVERITIES[health].sign : isOdd ? ODD : isInJob && IN_JOB;
    return h(
      "a",
      {
        id: tileId(machine),
        class: joined(looks, " "),
        href: selection.toMachine(machine),
        title: label,
        "aria-label": label,
        "aria-current": isChosen && "true",
        tabindex: machine === entrance ? 0 : -1,
      },
      h("i", {}, sign || (hasNames && SEVERITIES[health].sign)),
      hasNames && h("span", {}, machine.name),
    );
  }

  /** @type {(machines: Machine[], kind: string) => Element | false} */
  const tiles = (machines, kind) => {
    const own = byName(machines).filter((machine) => undrawn.delete(machine));
    const columns = [8, 16, 32].find((count) => own.length <= count * count) ?? 64;
    return own.length > 0 && h("div", { class: `${kind} by-${columns}` }, own.map(tile));
  };

  /** @type {(domain: Domain, content: (Element | false)[]) => Element} */
  const box = (domain, content) => {
    const health = domain.hosts.map(healthOf).reduce(graver, "ok");
    const sick = domain.hosts.map(healthOf).filter(isSick).length;
    const looks = ["box", domain.level, domain === chosen && "chosen", sick > 0 && health];
    // The digest at the end of a name tells a person nothing.
    const name = domain.name.replace(/-[0-9a-f]{10}$/, "");
    return h(
      "div",
      { class: joined(looks, " "), role: "group", "aria-label": domain.name },
      h(
        "div",
        { class: "caption" },
        h("a", { href: selection.toDomain(domain), title: domain.name, tabindex: -1 }, name),
        domain.level !== "leaf" && h("span", {}, some(domain.hosts.length, "host")),
        sick > 0 && healthMark(health, String(sick)),
      ),
      content,
    );
  };

  /** @type {(hosts: Machine[], depth: number) => Element | false} */
  const tree = (hosts, depth) => {
    const level = TREE[depth];
    if (!level) return tiles(hosts, "hosts");
    const members = grouped(hosts, (host) => domainOf(host, level));
    const domains = byName([...members.keys()].filter((domain) => domain !== undefined));
    const boxes = domains.map((domain) => {
      const content = [tiles(domain.switches, "switches"), tree(domain.hosts, depth + 1)];
      // A tier that was never seen is not drawn.
      const isImplied = domains.length === 1 && !content[0] && level !== "leaf";
      return isImplied ? content[1] : box(domain, content);
    });
    return boxes.length > 0 && h("div", { class: `boxes of-${level}` }, boxes);
  };

  /** @type {(title: string, machines: Machine[], kind: string) => Element | false} */
  const aside = (title, machines, kind) => {
    const content = tiles(machines, kind);
    const caption = h("div", { class: "caption" }, title);
    return (
      content && h("div", { class: "box", role: "group", "aria-label": title }, caption, content)
    );
  };

  const placed = tree(fabric.hosts, 0);
  const storage = fabric.switches.filter((machine) => domainOf(machine, "storage-leaf"));
  const strangers = fabric.hosts.filter(({ isStranger }) => isStranger);
  const others = [
    aside("Storage switches", storage, "switches"),
    aside("Switches in no domain", fabric.switches, "switches"),
    aside("In Prometheus, but not in the map", strangers, "hosts"),
    aside("Hosts with no scale-out link", fabric.hosts, "hosts"),
  ];
  const isLarge = fabric.hosts.length <= MOST_HOSTS_WITH_LARGE_TILES;
  const size = hasNames ? "named" : isLarge ? "large" : "small";
  return h(
    "div",
    { id: "plan", class: size, role: "group", "aria-label": "The fabric; arrow keys move in it" },
    placed,
    others.some(Boolean) && h("div", { class: "boxes" }, others),
    h("svg", { id: "wires", "aria-hidden": "true" }),
  );
}

/** @param {Machine} machine */
export const tileId = ({ number }) => `machine-${number}`;

/**
 * A job's hosts, and the switches that its ports lead to.
 * @param {Selection} selection
 */
function footprintOf({ job }) {
  if (!job) return undefined;
  const switches = [...job.ports].flatMap(({ peers }) => peers.map(({ machine }) => machine));
  return new Set([...job.hosts, ...switches]);
}

/** @param {Fabric} fabric */
function sickFarEnds(fabric) {
  /** @type {Map<Machine, Severity>} */
  const ends = new Map();
  for (const { port, severity } of fabric.findings.filter((it) => isSick(it.severity))) {
    for (const { machine } of port?.peers ?? []) {
      ends.set(machine, graver(severity, ends.get(machine) ?? "ok"));
    }
  }
  return ends;
}

export function legend() {
  /** @type {[looks: string, sign: string, meaning: string][]} */
  const entries = [
    ["switch unknown", "", "Switch"],
    ["host ok", "", "OK"],
    ["host warning", SEVERITIES.warning.sign, "Warning"],
    ["host critical", SEVERITIES.critical.sign, "Critical"],
    ["host unknown", "", "Not known"],
    ["host unknown odd", ODD, "Odd cabling"],
    ["host ok in-job", IN_JOB, "In the job"],
  ];
  return h(
    "div",
    { id: "legend" },
    entries.map(([looks, sign, meaning]) =>
      h("span", {}, h("span", { class: `tile ${looks}` }, h("i", {}, sign)), meaning),
    ),
  );
}
