// Without this script, a box in the drawing is a link to its rule. With it, choosing a box lights
// up what it reads and what reads it, and shows its rule under the drawing.
"use strict";

const network = document.getElementById("network");
const frame = network.querySelector(".drawing");
const drawing = frame.querySelector("svg");
const panel = network.querySelector(".panel");
const finder = network.querySelector("select");
const wires = [...drawing.querySelectorAll(".wire")];
const target = (link) => link.getAttribute("href").slice(1);
const boxes = new Map([...drawing.querySelectorAll(".box")].map((box) => [target(box), box]));
const shrink = network.querySelector("input");
let chosen = "";

// The columns that the wires lead to from `start`, in any number of steps, `start` included.
function reach(start, from, to) {
  const next = new Map([...boxes.keys()].map((column) => [column, []]));
  for (const { dataset } of wires) next.get(dataset[from]).push(dataset[to]);
  const found = new Set([start]);
  for (const column of found) next.get(column)?.forEach((other) => found.add(other));
  return found;
}

function light(column) {
  const below = reach(column, "reader", "parent");
  const above = reach(column, "parent", "reader");
  drawing.classList.toggle("lit", Boolean(column));
  for (const [id, box] of boxes) {
    box.setAttribute("aria-current", id === column);
    box.classList.toggle("feeds", id !== column && below.has(id));
    box.classList.toggle("follows", id !== column && above.has(id));
  }
  for (const wire of wires) {
    const { parent, reader } = wire.dataset;
    wire.classList.toggle("feeds", below.has(reader));
    wire.classList.toggle("follows", above.has(parent));
    wire.classList.toggle("direct", parent === column || reader === column);
  }
  // Wires from one column share their way, so the lit ones must be painted last.
  for (const lit of [".wire.feeds, .wire.follows", ".wire.direct"]) {
    drawing.querySelector(".wires").append(...drawing.querySelectorAll(lit));
  }
}

function describe(column) {
  panel.replaceChildren();
  if (!column) return;
  const copy = document.getElementById(column).cloneNode(true);
  copy.removeAttribute("id");
  copy.querySelector(".fit")?.remove();
  panel.append(copy);
}

function centre() {
  if (!chosen) return;
  const box = boxes.get(chosen).getBoundingClientRect();
  const view = frame.getBoundingClientRect();
  frame.scrollBy(
    (box.left + box.right - view.left - view.right) / 2,
    (box.top + box.bottom - view.top - view.bottom) / 2,
  );
}

function choose(column) {
  // The first choice zooms in, since names cannot be read in the overview.
  if (column && !chosen) shrink.checked = false;
  chosen = finder.value = column;
  light(column);
  describe(column);
  centre();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) {
    if (drawing.contains(event.target)) choose("");
    return;
  }
  event.preventDefault();
  const column = target(link);
  if (!network.contains(link) || !boxes.has(column)) {
    // In a notebook's frame, the link itself would lead to the notebook's address.
    location.hash = column;
    document.getElementById(column).scrollIntoView();
    return;
  }
  if (panel.contains(link)) boxes.get(column).focus({ preventScroll: true });
  choose(column === chosen ? "" : column);
});
document.addEventListener("keydown", (event) => event.key === "Escape" && choose(""));
finder.addEventListener("change", () => choose(finder.value));
shrink.addEventListener("change", centre);
document.body.classList.add("scripted");
