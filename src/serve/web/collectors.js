// What the daemon could not read, and why.

import { h } from "./dom.js";
import { grouped } from "./evidence.js";
import { joined } from "./format.js";
import { marked, quiet, section, table } from "./widgets.js";

/** @import { Source } from "./api.js" */
/** @import { Folds } from "./widgets.js" */

const BROKEN = ["failed", "stuck"];

/** @param {Source} source */
const nameOf = ({ collector, source }) => joined([collector, source !== "node" && source], " ");

/** @param {Source} source */
function stateOf({ state }) {
  if (BROKEN.includes(state)) return marked("warning", state);
  return state === "up" ? "up, with gaps" : state;
}

/**
 * @param {Source[]} sources
 * @param {Folds} folds
 */
export function collectorsSection(sources, folds) {
  /** @type {(state: string) => string | false} */
  const allIn = (state) => {
    const names = [...grouped(sources, ({ collector }) => collector)]
      .filter(([, its]) => its.every((source) => source.state === state))
      .map(([name]) => name);
    return names.length > 0 && `${state}: ${names.join(", ")}`;
  };
  /** @param {Source} source */
  const reasons = (source) => {
    const [first, ...rest] = source.problems.map(({ message }) => message);
    const key = `problems ${nameOf(source)}`;
    return [
      first,
      rest.length > 0 && [" ", folds.button(key, quiet(`${rest.length} more`))],
      folds.isOpen(key) && rest.map((message) => h("div", {}, message)),
    ].flat();
  };
  const rank = (/** @type {Source} */ { state }) => (BROKEN.includes(state) ? 0 : 1);
  const troubled = sources
    .filter(({ state, problems }) => state !== "off" && (state !== "up" || problems.length > 0))
    .sort((a, b) => rank(a) - rank(b));
  // Eight adapters with one trouble make one row.
  const alike = grouped(troubled, ({ state, problems }) => JSON.stringify([state, problems]));
  return section(
    "Collectors",
    joined([allIn("up"), allIn("off")]),
    troubled.length > 0 &&
      table(
        [
          { title: "Source", cell: (those) => those.map(nameOf).join(", ") },
          { title: "State", cell: ([first]) => stateOf(first) },
          { title: "Reason", kind: "wide", cell: ([first]) => reasons(first) },
        ],
        [...alike.values()],
        ([first]) => ({ "data-key": nameOf(first) }),
      ),
  );
}
