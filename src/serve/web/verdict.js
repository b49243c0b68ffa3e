// The verdict, and each finding with its evidence and its next step.

import { h } from "./dom.js";
import { grouped } from "./evidence.js";
import { counted, duration, joined, portName } from "./format.js";
import { SEVERITIES, factList, marked, quiet } from "./widgets.js";

/** @import { Finding, Place, Verdict } from "./api.js" */
/** @import { Folds } from "./widgets.js" */

// A fault on every rail must not push the ports off the page.
const UNFOLDED_FINDINGS = 6;

/** @param {Place} place */
const placeName = (place) => joined([portName(place), place.netdev], " ") ?? "this node";

/** @param {string} text in which commands stand between backticks */
const withCommands = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** @param {Finding} finding */
function card(finding) {
  const farEnd = joined([finding.switch, finding.switch_port], " ");
  return h(
    "article",
    { class: `finding ${finding.severity}`, "data-key": `${finding.check} ${placeName(finding)}` },
    h(
      "h3",
      {},
      marked(finding.severity),
      h("span", {}, joined([placeName(finding), farEnd], " ↔ ")),
      quiet(joined([finding.check, finding.scope === "fabric" && "scope: fabric"])),
    ),
    h("p", { class: "evidence" }, finding.evidence),
    finding.symptoms.length > 0 &&
      h(
        "ul",
        { "aria-label": "It also explains" },
        finding.symptoms.map((symptom) => h("li", {}, symptom)),
      ),
    finding.next && h("p", { class: "next" }, h("b", {}, "Next "), withCommands(finding.next)),
    factList({
      Cable: finding.cable_label,
      Module: finding.module_serial,
      "In use by": joined(finding.owners, ", "),
    }),
  );
}

/**
 * @param {Verdict["not_checked"]} omissions
 * @param {Folds} folds
 */
function notChecked(omissions, folds) {
  const reasons = [...grouped(omissions, ({ reason }) => reason)];
  const distinct = (/** @type {string[]} */ names) => [...new Set(names)].join(", ");
  const item = (/** @type {(typeof reasons)[number]} */ [reason, those]) =>
    h(
      "li",
      { "data-key": reason },
      `${reason} `,
      quiet(`${distinct(those.map(({ check }) => check))} on ${distinct(those.map(placeName))}`),
    );
  const checks = new Set(omissions.map(({ check }) => check)).size;
  return h(
    "div",
    { id: "not-checked" },
    folds.button("not checked", `${counted(checks, "check")} did not apply everywhere`),
    folds.isOpen("not checked") && h("ul", {}, reasons.map(item)),
  );
}

/**
 * @param {Verdict | string} verdict or why there is none
 * @param {boolean} isOld
 */
function headline(verdict, isOld) {
  if (typeof verdict === "string") return [marked("unknown", "No verdict"), quiet(verdict)];
  const { status, findings, window_seconds: seconds } = verdict;
  const count = findings.length > 0 ? counted(findings.length, "finding") : "no findings";
  return isOld
    ? [marked("unknown", "Not known now"), quiet(`it was: ${SEVERITIES[status].word}, ${count}`)]
    : [marked(status), quiet(`${count} in the last ${duration(seconds)}`)];
}

/**
 * @param {Verdict | string} verdict or why there is none
 * @param {boolean} isOld
 * @param {Folds} folds
 */
export function verdictSection(verdict, isOld, folds) {
  const { findings = [], not_checked: omissions = [] } = typeof verdict === "string" ? {} : verdict;
  const rest = findings.slice(UNFOLDED_FINDINGS);
  const [status, remark] = headline(verdict, isOld);
  return h(
    "section",
    { id: "verdict", "aria-label": "Verdict" },
    h("div", { class: "heading" }, h("h2", { "aria-live": "polite" }, status), remark),
    findings.slice(0, UNFOLDED_FINDINGS).map(card),
    rest.length > 0 && folds.button("findings", `${rest.length} more, none of them graver`),
    folds.isOpen("findings") && rest.map(card),
    omissions.length > 0 && notChecked(omissions, folds),
  );
}
