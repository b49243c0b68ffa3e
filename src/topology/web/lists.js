// The lists of the side panel, and the links in them.

import { h } from "../../serve/web/dom.js";
import { counted, joined, naturally, words } from "../../serve/web/format.js";
import { SEVERITIES, note, quiet, section } from "../../serve/web/widgets.js";
import { fullName } from "./fabric.js";
import { byGravity, healthOfJob, jobsOn } from "./health.js";

/** @import { Severity } from "../../serve/web/api.js" */
/** @import { Child } from "../../serve/web/dom.js" */
/** @import { Finding, Job, Machine, Oddity, Port } from "./fabric.js" */
/** @import { Match } from "./search.js" */
/** @import { Selection } from "./selection.js" */

export const ODD = "◆";
const MOST_LISTED = 100;

/** @param {Severity} health */
export const healthWord = (health) =>
  health === "unknown" ? "Not known" : SEVERITIES[health].word;

/**
 * @param {Severity} health
 * @param {string} text
 */
export const healthMark = (health, text = healthWord(health)) =>
  h(
    "span",
    { class: `marked ${health}` },
    h("i", { role: "img", "aria-label": healthWord(health) }, SEVERITIES[health].sign),
    text,
  );

/** @param {number} count */
export const figure = (count) => count.toLocaleString("en");

/** @type {(count: number, one: string, many?: string) => string} */
export const some = (count, one, many = `${one}s`) =>
  `${figure(count)} ${count === 1 ? one : many}`;

/** @param {number} seconds since 1970 */
export const timestamp = (seconds) => new Date(1000 * seconds).toISOString().replace(/\..*/, "Z");

/**
 * @param {Selection} selection
 * @param {Machine} machine
 * @param {Port} [port]
 */
export const placeLink = (selection, machine, port) =>
  h("a", { href: selection.toMachine(machine, port) }, port ? fullName(port) : machine.name);

/**
 * @param {Selection} selection
 * @param {Job} job
 */
export const jobLink = (selection, job) => h("a", { href: selection.toJob(job) }, job.name);

/**
 * @param {Element[]} links
 * @returns {Child} nothing if there is none
 */
export const inLine = (links) =>
  links.length > 0 && links.flatMap((link, at) => (at > 0 ? [", ", link] : [link]));

/**
 * A section that is left out if it has no item.
 * @template Item
 * @param {string} title
 * @param {Item[]} items
 * @param {(item: Item) => Element} entryOf
 */
export function listed(title, items, entryOf) {
  const more = items.length - MOST_LISTED;
  return (
    items.length > 0 &&
    section(
      title,
      figure(items.length),
      h("ul", { class: "entries" }, items.slice(0, MOST_LISTED).map(entryOf)),
      more > 0 && note(`And ${figure(more)} more. Search, or choose a domain, to see them.`),
    )
  );
}

/**
 * The gravest first, and of those the ones that a job runs on.
 * @param {Selection} selection
 * @param {Finding[]} findings
 */
export function findingList(selection, findings) {
  const ordered = findings
    .map((it) => ({ ...it, jobs: it.port ? jobsOn(it.port) : it.machine.jobs }))
    .sort(
      (a, b) =>
        byGravity(a.severity, b.severity) ||
        Math.sign(b.jobs.length) - Math.sign(a.jobs.length) ||
        naturally(a.machine.name, b.machine.name),
    );
  return listed("Findings", ordered, ({ machine, port, check, severity, part, jobs }) => {
    const peers = (port?.peers ?? []).map((peer) => placeLink(selection, peer.machine, peer));
    return h(
      "li",
      { class: severity },
      h("p", {}, healthMark(severity, words(check)), " ", quiet(part)),
      h("p", {}, placeLink(selection, machine, port), peers.length > 0 && " ↔ ", inLine(peers)),
      port?.serial && h("p", {}, quiet("module "), port.serial),
      jobs.length > 0 &&
        h("p", {}, quiet("under "), inLine(jobs.map((job) => jobLink(selection, job)))),
    );
  });
}

/**
 * @param {Selection} selection
 * @param {Oddity[]} oddities
 */
export const oddityList = (selection, oddities) =>
  listed("Oddities", oddities, ({ machine, port, place, kind, peer, detail }) =>
    h(
      "li",
      { class: "odd" },
      h("p", { class: "marked" }, h("i", { "aria-hidden": "true" }, ODD), kind),
      h(
        "p",
        {},
        machine ? placeLink(selection, machine, port) : place,
        peer && ` ${port ? "↔" : "·"} ${peer}`,
      ),
      h("p", {}, quiet(detail)),
    ),
  );

/**
 * Those that are hurt first, and then the large ones.
 * @param {Selection} selection
 * @param {Iterable<Job>} jobs
 */
export function jobList(selection, jobs) {
  const ordered = [...new Set(jobs)]
    .map((job) => ({ job, health: healthOfJob(job) }))
    .sort((a, b) => byGravity(a.health, b.health) || b.job.hosts.size - a.job.hosts.size);
  return listed("Jobs", ordered, ({ job, health }) =>
    h(
      "li",
      { class: "row" },
      h("span", {}, healthMark(health, ""), jobLink(selection, job)),
      quiet(counted(job.hosts.size, "host")),
    ),
  );
}

/**
 * @param {Selection} selection
 * @param {Match[]} matches
 */
export const matchList = (selection, matches) =>
  listed("Matches", matches, ({ kind, title, remark, address }) =>
    h(
      "li",
      { class: "row" },
      h("a", { href: address(selection) }, title),
      quiet(joined([kind, remark])),
    ),
  ) || section("Matches", undefined, note("No host, switch, port, module or job has that name."));
