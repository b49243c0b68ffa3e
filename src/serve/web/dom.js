// Makes elements, and brings the document in line with them. No string is ever parsed as markup.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[]} Child */
/** @typedef {Record<string, string | number | false | undefined>} Attributes */

const DRAWN = new Set(["svg", "path", "rect", "line"]);
// One of these in a name would reverse the words that follow it.
const DIRECTION_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

/**
 * Among its siblings, an element is recognised from one refresh to the next by its `data-key`.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  const element = DRAWN.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) {
    if (!child) continue;
    element.append(typeof child === "string" ? child.replace(DIRECTION_CONTROLS, "\ufffd") : child);
  }
  return element;
}

/**
 * Changes only what differs, so that scroll positions, the focus and the selection stay.
 * @param {Element} shown
 * @param {Element} wanted
 */
export function update(shown, wanted) {
  const focused = document.activeElement;
  const reselect = saveSelection();
  patch(shown, wanted);
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  reselect();
}

/** A selection collapses when its text changes or its element moves. */
function saveSelection() {
  const selection = getSelection();
  if (!selection?.anchorNode || !selection.focusNode || selection.isCollapsed) return () => {};
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  /** @type {(node: Node, offset: number) => [Node, number]} */
  const within = (node, offset) => [
    node,
    Math.min(offset, node instanceof Text ? node.length : node.childNodes.length),
  ];
  return () => {
    if (!anchorNode.isConnected || !focusNode.isConnected) return;
    selection.setBaseAndExtent(
      ...within(anchorNode, anchorOffset),
      ...within(focusNode, focusOffset),
    );
  };
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function patch(shown, wanted) {
  if (shown.isEqualNode(wanted)) return;
  if (!(shown instanceof Element && wanted instanceof Element)) {
    shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  const old = childrenByKey(shown);
  const fresh = childrenByKey(wanted);
  for (const [key, child] of old) {
    if (!fresh.has(key)) child.remove();
  }
  let next = shown.firstChild;
  for (const [key, child] of fresh) {
    const kept = old.get(key);
    if (kept) patch(kept, child);
    if (kept && kept === next) next = next.nextSibling;
    else shown.insertBefore(kept ?? child, next);
  }
}

/**
 * Those that have no key, or the same one, are told apart by their order.
 * @param {Element} parent
 */
function childrenByKey(parent) {
  /** @type {Map<string, ChildNode>} */
  const children = new Map();
  /** @type {Map<string, number>} */
  const seen = new Map();
  for (const child of parent.childNodes) {
    const own = child instanceof Element ? (child.getAttribute("data-key") ?? child.id) : "";
    const key = `${child.nodeName} ${own}`;
    const count = seen.get(key) ?? 0;
    seen.set(key, count + 1);
    children.set(`${count} ${key}`, child);
  }
  return children;
}
