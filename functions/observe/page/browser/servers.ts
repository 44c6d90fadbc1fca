import { type EventView, PAGE_LENGTH, phaseOf, type ServerList, span } from "../../status/views.ts";
import { h, show } from "./dom.ts";
import { empty, named, number, setter, table } from "./parts.ts";

const chips = (lines: string) => lines.split("\n").map((line) => line && h("span", { class: "chip" }, line));

function serverTable({ servers, now }: ServerList) {
  const rows = servers.map(({ namespace, name, state, address, node, createdAt, labels, load }) => [
    h("code", {}, named(namespace, name)),
    h("span", { class: `dot ${phaseOf(state)}` }, state),
    address && h("code", {}, address),
    node,
    span(now - createdAt),
    [chips(load), chips(labels)],
  ]);
  return table(["Name", "State", "Address", "Node", "Age", "Details"], rows);
}

function eventItem({ namespace, name, isWarning, reason, message, at }: EventView, now: number) {
  return h(
    "li",
    {},
    h("span", { class: "quiet" }, `${span(now - at)} ago`),
    h("b", { class: `dot ${isWarning ? "failed" : "leaving"}` }, reason),
    h("span", {}, h("code", { class: "quiet" }, named(namespace, name)), " ", message),
  );
}

export function showServers(list: ServerList, node: string | null): void {
  const { matches, offset, servers, events, now } = list;
  const turn = (label: string, to: number) =>
    setter({ offset: String(to) }, { "aria-disabled": String(to < 0 || to >= matches) }, label);
  show("chosen", node ? setter({ node: "" }, { "aria-label": `Clear node ${node}` }, `On ${node} \u00d7`) : false);
  show("servers", matches > 0 ? serverTable(list) : empty("No servers match."));
  show("matches", matches > 0 && `${number(offset + 1)}\u2013${number(offset + servers.length)} of ${number(matches)}`);
  show("pager", matches > PAGE_LENGTH && [turn("Previous", offset - PAGE_LENGTH), turn("Next", offset + PAGE_LENGTH)]);
  const items = events.map((event) => eventItem(event, now));
  show("events", items.length > 0 ? h("ol", {}, items) : empty("No recent events."));
}
