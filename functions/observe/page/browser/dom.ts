export type Child = Node | string | false | undefined | Child[];

/** Makes an element. Strings become text nodes, so nothing that a user wrote is ever parsed as markup. */
export function h(tag: string, attributes: Record<string, string | false | undefined>, ...children: Child[]) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (typeof value === "string") set(element, name, value);
  element.append(...flatten(children));
  return element;
}

const flatten = (child: Child): (Node | string)[] =>
  Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : [];

function set(element: HTMLElement, name: string, value: string): void {
  // The content security policy forbids the style attribute, but not the object.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

function morph(shown: ChildNode, wanted: Node): void {
  if (shown.isEqualNode(wanted)) return;
  if (!(shown instanceof HTMLElement && wanted instanceof HTMLElement && shown.tagName === wanted.tagName)) {
    shown.replaceWith(wanted);
    return;
  }
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (shown.getAttribute(name) !== value) set(shown, name, value);
  morphChildren(shown, wanted);
}

function morphChildren(parent: Element, model: Element): void {
  const [shown, wanted] = [[...parent.childNodes], [...model.childNodes]];
  for (const extra of shown.slice(wanted.length)) extra.remove();
  for (const [at, node] of wanted.entries()) {
    const old = shown[at];
    if (old) morph(old, node);
    else parent.append(node);
  }
}

export const byId = <T extends HTMLElement>(id: string) => document.getElementById(id) as T;

/** Changes only what differs, so that selection and scrolling outlast an update, and focus follows its item. */
export function show(id: string, ...children: Child[]): void {
  const region = byId(id);
  const focused = document.activeElement;
  const key = focused && region.contains(focused) ? focused.getAttribute("data-set") : null;
  morphChildren(region, h("div", {}, children));
  if (!key || document.activeElement?.getAttribute("data-set") === key) return;
  region.querySelector<HTMLElement>(`[data-set="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}
