// Tables, and the links that page through them. On a narrow screen each row is a block, and each cell has its heading beside it.
import { badge } from "./badge.js";
import { card, groupLink, h, keyOf } from "./dom.js";
import { unknown } from "./format.js";
import { address, here } from "./place.js";

/**
 * The class "lead" is for the cell that names a row, and "bare" for any other that needs no heading.
 * @template R
 * @param {R[]} rows
 * @param {[heading: string, classes: string, cell: (row: R) => Child][]} columns
 * @param {string} ifEmpty
 * @param {(row: R) => Record<string, string>} [rowAttributes] such as its data-key
 */
export function table(rows, columns, ifEmpty, rowAttributes) {
  if (rows.length === 0) return h("p", "faint", ifEmpty);
  const cells = (/** @type {R} */ row) => columns.map(([heading, classes, cell]) => h("td", { class: classes, "data-heading": heading }, cell(row)));
  return h("div", "scroll", h("table", "",
    h("thead", "", h("tr", "", columns.map(([heading, classes]) => h("th", { class: classes, scope: "col" }, heading)))),
    h("tbody", "", rows.map((row) => h("tr", rowAttributes?.(row) ?? "", cells(row))))));
}

/** Gives the cell of a signal, as the server has worded it. @param {string} signal */
export const figure = (signal) => (/** @type {{shown: Shown}} */ of) => of.shown.figures[signal] ?? unknown;

/** Shows a table that the server has filled in. @param {Table} t */
export function tableCard(t) {
  const cell = (/** @type {number} */ i) => (/** @type {Row} */ { cluster, cells, tone }) => {
    if (i === 0 && cluster) return groupLink({ cluster, group: cells[0] });
    return tone && i === cells.length - 1 ? badge(tone, cells[i]) : cells[i] || unknown;
  };
  return card(t.title,
    table(t.rows, t.headings.map((heading, i) => [heading, i === 0 ? "lead" : "number", cell(i)]), t.if_empty,
      (row) => ({ "data-key": keyOf(t.title, row.cluster ?? "", row.cells[0]) })),
    t.note && t.rows.length > 0 && h("p", "faint", t.note));
}

/** It belongs in an element of the class "paged", to which its links scroll. @param {Pager} pager @param {Child[]} more */
export function pager({ page, is_last: isLast, position }, ...more) {
  const [name, params] = here();
  const to = (/** @type {number} */ other, /** @type {string} */ text) => h("a", { "data-key": text, href: address(name, { ...params, page: String(other) }) }, text);
  return h("p", "row faint", h("span", "", position, more), page > 0 && to(page - 1, "Previous"), !isLast && to(page + 1, "Next"));
}
