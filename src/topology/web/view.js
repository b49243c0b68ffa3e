// The whole page, for one selection.

import { h } from "../../serve/web/dom.js";
import { grouped } from "../../serve/web/evidence.js";
import { joined } from "../../serve/web/format.js";
import { note, quiet } from "../../serve/web/widgets.js";
import { details } from "./details.js";
import { GRAVEST_FIRST, healthOf } from "./health.js";
import { figure, healthMark, healthWord, jobLink, matchList, some, timestamp } from "./lists.js";
import { legend, plan, showsNames } from "./plan.js";
import { search } from "./search.js";

/** @import { Fabric } from "./fabric.js" */
/** @import { Selection } from "./selection.js" */

/**
 * @param {Fabric} fabric
 * @param {Selection} selection
 */
export function view(fabric, selection) {
  const { query, missing } = selection;
  const matches = query.trim() ? search(fabric, query) : undefined;
  const found = matches && new Set(matches.flatMap(({ machines }) => machines));
  return h(
    "body",
    {},
    header(fabric),
    h("main", {}, toolbar(fabric, selection), plan(fabric, selection, found)),
    h(
      "aside",
      { "aria-label": "Details" },
      missing && note(`Not in this map: ${missing}`),
      matches ? matchList(selection, matches) : details(fabric, selection),
    ),
  );
}

/** @param {Fabric} fabric */
function header({ hosts, switches, cableCount, at }) {
  const byHealth = grouped(hosts, healthOf);
  const tally = GRAVEST_FIRST.map((health) => {
    const count = byHealth.get(health)?.length;
    const word = health === "ok" ? "OK" : healthWord(health).toLowerCase();
    return count ? healthMark(health, `${figure(count)} ${word}`) : undefined;
  });
  return h(
    "header",
    {},
    h("h1", {}, "Fabric map"),
    quiet(
      joined([
        some(hosts.length, "host"),
        some(switches.length, "switch", "switches"),
        some(cableCount, "link"),
      ]),
    ),
    h("p", { id: "tally" }, tally, quiet(at ? `at ${timestamp(at)}` : undefined)),
    h("input", {
      id: "search",
      type: "search",
      placeholder: "Host, switch, port, serial or job  ( / )",
      "aria-label": "Search",
      autocomplete: "off",
      spellcheck: "false",
    }),
  );
}

/**
 * @param {Fabric} fabric
 * @param {Selection} selection
 */
function toolbar(fabric, selection) {
  const { job } = selection;
  const hasNames = showsNames(fabric, selection);
  return h(
    "div",
    { id: "toolbar" },
    legend(),
    job &&
      h(
        "span",
        { id: "footprint" },
        jobLink(selection, job),
        h("a", { href: selection.with({ job: undefined }), "aria-label": "Hide the job" }, "×"),
      ),
    h(
      "a",
      { id: "names", href: selection.with({ names: hasNames ? "off" : "on" }) },
      hasNames ? "Hide names" : "Show names",
    ),
  );
}
