import { sizeOf, type Tally } from "../../status/views.ts";
import { type Child, h } from "./dom.ts";

export const PHASE_NAMES: Record<keyof Tally, string> = {
  allocated: "Allocated",
  reserved: "Reserved",
  ready: "Ready",
  starting: "Starting",
  failed: "Failed",
  leaving: "Leaving",
};

export const number = (value: number) => value.toLocaleString("en");

export const present = (tally: Tally) =>
  (Object.keys(PHASE_NAMES) as (keyof Tally)[]).filter((phase) => tally[phase] > 0);

export const describe = (tally: Tally) =>
  present(tally)
    .map((phase) => `${number(tally[phase])} ${PHASE_NAMES[phase]}`)
    .join(", ") || "no servers";

/** A bar of phases, in which `whole` servers fill the track. */
export function bar(tally: Tally, whole: number) {
  const share = (count: number) => `flex-basis: ${(100 * count) / Math.max(whole, sizeOf(tally))}%;`;
  const parts = present(tally).map((phase) => h("i", { class: phase, style: share(tally[phase]) }));
  return h("span", { class: "bar", "aria-hidden": "true" }, parts);
}

/** A button that changes the page's filters. */
export function setter(change: Record<string, string>, attributes: Parameters<typeof h>[1], ...children: Child[]) {
  return h("button", { type: "button", "data-set": String(new URLSearchParams(change)), ...attributes }, children);
}

export const named = (namespace: string, name: string) => [
  namespace !== "default" && h("span", { class: "quiet" }, `${namespace}/`),
  name,
];

export const empty = (text: string) => h("p", { class: "empty" }, text);

/** Each cell carries its heading, which a narrow screen shows beside it. */
export function table(headings: string[], rows: Child[][]) {
  const head = headings.map((heading) => h("th", { scope: "col" }, heading));
  const cell = (content: Child, at: number) => h("td", { "data-label": headings[at] }, content);
  const body = rows.map((cells) => h("tr", {}, cells.map(cell)));
  return h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}
