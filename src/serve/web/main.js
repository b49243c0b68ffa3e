// Joins the session, the view and the reader's hands.

import { update } from "./dom.js";
import { joined } from "./format.js";
import { Session } from "./session.js";
import { view } from "./view.js";
import { Folds } from "./widgets.js";

const asked = Number(new URLSearchParams(location.search).get("refresh"));
const session = new Session(1000 * (asked > 0 ? Math.min(Math.max(asked, 1), 3600) : 5), draw);
const folds = new Folds();

function draw() {
  // No verdict goes in the title: that of a hidden tab would grow old unseen.
  document.title = joined([session.reading?.evidence.node, "fabricscope"]) ?? "";
  update(document.body, view(session, folds));
  document.getElementById("token")?.focus();
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (button?.id === "pause") session.togglePause();
  if (button?.dataset.fold) {
    folds.toggle(button.dataset.fold);
    draw();
  }
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  session.signIn(document.querySelector("input")?.value.trim() ?? "");
  document.querySelector("form")?.reset();
});
document.addEventListener("visibilitychange", () => session.refresh());
session.refresh();
