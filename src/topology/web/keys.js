// The keyboard: / searches, the arrows move in the plan and the matches, and Escape steps out.

/** @type {Record<string, [x: number, y: number] | undefined>} */
const DIRECTIONS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
// A tile straight ahead is taken before a nearer one to the side.
const SIDEWAYS_COST = 3;

/**
 * @param {KeyboardEvent} event
 * @param {() => void} stepOut
 */
export function onKey(event, stepOut) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof HTMLElement)) return;
  const field = document.querySelector("input");
  const direction = DIRECTIONS[key];
  const stops = [field, ...elements("#matches a")];

  if (key === "Escape") {
    stepOut();
  } else if (key === "/" && target !== field) {
    field?.focus();
    field?.select();
  } else if (key === "Enter" && target === field) {
    stops[1]?.click();
  } else if (direction?.[1] && stops.includes(target)) {
    stops[stops.indexOf(target) + direction[1]]?.focus();
  } else if (direction && target.matches("#plan .tile")) {
    nearestTile(target, direction)?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

/** @param {string} selector */
const elements = (selector) =>
  [...document.querySelectorAll(selector)].filter((it) => it instanceof HTMLElement);

/**
 * @param {HTMLElement} from
 * @param {[x: number, y: number]} direction
 */
function nearestTile(from, [x, y]) {
  const start = from.getBoundingClientRect();
  let nearest;
  let least = Infinity;
  for (const tile of elements("#plan .tile")) {
    const { left, top } = tile.getBoundingClientRect();
    const [across, down] = [left - start.left, top - start.top];
    const ahead = across * x + down * y;
    const cost = ahead + SIDEWAYS_COST * Math.abs(across * y + down * x);
    if (ahead >= 1 && cost < least) [nearest, least] = [tile, cost];
  }
  return nearest;
}
