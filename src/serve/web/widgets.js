// The pieces that the sections are made of.

import { h } from "./dom.js";

/** @import { Severity } from "./api.js" */
/** @import { Attributes, Child } from "./dom.js" */

/**
 * A cell that is undefined was not measured.
 * @template Row
 * @typedef {{title: string, cell: (row: Row) => Child, kind?: "number" | "wide", hint?: string}} Column
 */

// Each has a shape and a word, so that nothing is told by colour alone.
export const SEVERITIES = {
  ok: { sign: "✓", word: "OK" },
  unknown: { sign: "?", word: "Could not tell" },
  warning: { sign: "▲", word: "Warning" },
  critical: { sign: "✕", word: "Critical" },
};

/**
 * @param {Severity} severity
 * @param {string} text
 */
export function marked(severity, text = SEVERITIES[severity].word) {
  const { sign, word } = SEVERITIES[severity];
  const spoken = text === word ? { "aria-hidden": "true" } : { role: "img", "aria-label": word };
  return h("span", { class: `marked ${severity}` }, h("i", spoken, sign), text);
}

/** @param {string | undefined} text */
export const quiet = (text) => text && h("span", { class: "quiet" }, text);

/** @param {string} text */
export const note = (text) => h("p", { class: "note" }, text);

/**
 * @param {string} title
 * @param {string | undefined} remark
 * @param {Child[]} content
 */
export const section = (title, remark, ...content) =>
  h(
    "section",
    { id: title.toLowerCase(), "aria-label": title },
    h("div", { class: "heading" }, h("h2", {}, title), quiet(remark)),
    ...content,
  );

/** @param {Record<string, Child>} facts those that are not known are left out */
export const factList = (facts) =>
  h(
    "dl",
    {},
    Object.entries(facts).map(
      ([name, fact]) =>
        fact && h("div", { "data-key": name }, h("dt", {}, name), h("dd", {}, fact)),
    ),
  );

/** What the reader has unfolded. The rest is not even made. */
export class Folds {
  /** @type {Set<string>} */
  #open = new Set();

  /** @param {string} key */
  isOpen(key) {
    return this.#open.has(key);
  }

  /** @param {string} key */
  toggle(key) {
    if (!this.#open.delete(key)) this.#open.add(key);
  }

  /**
   * @param {string} key
   * @param {Child[]} label
   */
  button(key, ...label) {
    return h("button", { "data-fold": key, "aria-expanded": String(this.isOpen(key)) }, ...label);
  }
}

/**
 * A column in which nothing was measured is left out.
 * @template Row
 * @param {Column<Row>[]} columns the first names the row
 * @param {Row[]} rows
 * @param {(row: Row) => Attributes} attributesOf
 * @param {(row: Row) => Child} detailOf is shown below the row
 */
export function table(columns, rows, attributesOf, detailOf = () => undefined) {
  const filled = columns
    .map((column) => ({ ...column, cells: rows.map(column.cell) }))
    .filter(({ cells }) => cells.some((cell) => cell !== undefined));
  const titles = filled.map(({ title, kind, hint }) =>
    h("th", { scope: "col", class: kind, title: hint, "data-key": title }, title),
  );
  const bodies = rows.map((row, index) => {
    const cells = filled.map(({ title, kind, cells: { [index]: cell } }, place) =>
      h(
        place === 0 ? "th" : "td",
        { scope: place === 0 && "row", class: kind, "data-key": title },
        cell ?? h("span", { class: "absent", role: "img", title: "not measured" }, "–"),
      ),
    );
    const detail = detailOf(row);
    return h(
      "tbody",
      attributesOf(row),
      h("tr", {}, cells),
      detail && h("tr", { class: "detail" }, h("td", { colspan: filled.length }, detail)),
    );
  });
  return h("div", { class: "table" }, h("table", {}, h("thead", {}, h("tr", {}, titles)), bodies));
}
