// Joins the data, the address, the view and the reader's hands.

import { update } from "../../serve/web/dom.js";
import { Fabric } from "./fabric.js";
import { onKey } from "./keys.js";
import { tileId } from "./plan.js";
import { addReadings } from "./readings.js";
import { Selection } from "./selection.js";
import { view } from "./view.js";
import { drawWires } from "./wires.js";

/** @type {import("./fabric.js").Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const fabric = new Fabric(data);
addReadings(fabric, data.readings);

const selected = () => new Selection(fabric, location.hash);

function draw() {
  const selection = selected();
  update(document.body, view(fabric, selection));
  drawWires(fabric, selection);
  const field = document.querySelector("input");
  if (field && field.value !== selection.query) field.value = selection.query;
}

function follow() {
  draw();
  const { machine, query } = selected();
  const shown =
    machine && !query
      ? document.getElementById(tileId(machine))
      : document.querySelector(query ? "#plan .found" : "#plan .box.chosen, #plan .host.in-job");
  shown?.scrollIntoView({ block: "nearest" });
  document.querySelector("aside")?.scrollTo(0, 0);
}

// Typing is no step for the Back button.
document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement)) return;
  history.replaceState(null, "", selected().with({ q: target.value }));
  follow();
});
document.addEventListener("keydown", (event) =>
  onKey(event, () => location.assign(selected().toWider())),
);
addEventListener("hashchange", follow);
addEventListener("resize", () => drawWires(fabric, selected()));
follow();
