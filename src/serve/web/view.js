// The whole page, from what the session knows.

import { cablesSection } from "./cables.js";
import { collectorsSection } from "./collectors.js";
import { h } from "./dom.js";
import { flowsSection } from "./flows.js";
import { duration, joined, timeOfDay } from "./format.js";
import { ownersSection } from "./owners.js";
import { portsSection } from "./ports.js";
import { verdictSection } from "./verdict.js";
import { marked, note, quiet } from "./widgets.js";

/** @import { Session } from "./session.js" */
/** @import { Folds } from "./widgets.js" */

const SECTIONS = ["Verdict", "Ports", "Cables", "Owners", "Flows", "Collectors"];

/** @param {Session} session */
function header({ reading, paused }) {
  const links = SECTIONS.map((name) => h("a", { href: `#${name.toLowerCase()}` }, name));
  return h(
    "header",
    {},
    h("h1", {}, reading && `${reading.evidence.node} `, quiet("fabricscope")),
    reading && [
      h("nav", {}, links),
      h("span", { id: "updated", class: "quiet" }, `as of ${timeOfDay(reading.at)}`),
      h("button", { id: "pause", class: "plain" }, paused ? "Resume" : "Pause"),
    ],
  );
}

/** @param {Session} session */
function alarm({ reading, failure, paused, isOld }) {
  if (!failure && !(reading && isOld)) return undefined;
  const cause = paused ? "Paused." : failure || "Waiting for the daemon.";
  const age = reading && !paused && `${duration((Date.now() - reading.at) / 1000)} ago`;
  return h(
    "p",
    { id: "alarm" },
    h("span", { role: "alert" }, marked(failure && !paused ? "critical" : "unknown", cause)),
    reading && ` All below is as of ${joined([timeOfDay(reading.at), age], ", ")}.`,
    failure && !paused && " Trying again.",
  );
}

/** @param {boolean} wasRefused */
const tokenForm = (wasRefused) =>
  h(
    "form",
    {},
    h("label", { for: "token" }, "This daemon needs its bearer token"),
    h("input", {
      id: "token",
      type: "password",
      required: "",
      autocomplete: "off",
      pattern: "[ -~]+",
      title: "the content of http.bearer_token_file, in ASCII",
    }),
    h("button", { class: "plain" }, "Open"),
    wasRefused && h("p", { role: "alert" }, marked("critical", "That token was refused.")),
    note("It is the content of http.bearer_token_file. The page forgets it when it is closed."),
  );

/**
 * @param {Session} session
 * @param {Folds} folds
 */
function content({ reading, traffic, token, failure, isOld }, folds) {
  if (token) return tokenForm(token === "refused");
  if (!reading) return !failure && note("Asking the daemon…");
  const { evidence, verdict } = reading;
  return [
    verdictSection(verdict, isOld, folds),
    portsSection(evidence, traffic, typeof verdict === "string" ? [] : verdict.findings, folds),
    cablesSection(evidence, folds),
    h("div", { class: "pair" }, ownersSection(evidence), flowsSection(evidence, folds)),
    collectorsSection(evidence.sources, folds),
  ];
}

/**
 * @param {Session} session
 * @param {Folds} folds
 */
export const view = (session, folds) =>
  h(
    "body",
    {},
    header(session),
    alarm(session),
    h("main", { class: session.reading && session.isOld && "old" }, content(session, folds)),
  );
