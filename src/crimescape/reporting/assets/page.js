// Brings a report to life: draws its maps and charts, links its lists to its maps, and fits them to paper.
const jsonIn = (script) => JSON.parse(script.textContent);
const bases = [...document.querySelectorAll(".base-map")].map((script) => readBase(jsonIn(script)));
for (const holder of document.querySelectorAll(".live-map")) {
  const { view, layers } = jsonIn(holder.nextElementSibling);
  holder.placeMap = new PlaceMap(holder, bases[holder.dataset.base], holder.dataset.description, view);
  holder.placeMap.setLayers(layers);
}

// On a phone, a static map's overview and close-ups stand one above another, each at full width.
const narrow = matchMedia("screen and (max-width: 600px)");
function stackPanels() {
  if (!narrow.matches) return;
  for (const picture of document.querySelectorAll(".map:not(:has(.live-map, .panels)) > svg")) {
    const panels = Object.assign(document.createElement("div"), { className: "panels" });
    for (const box of picture.dataset.panels.split(",")) {
      const panel = panels.appendChild(picture.cloneNode(true));
      panel.setAttribute("viewBox", box);
      for (const side of ["width", "height"]) panel.removeAttribute(side);
    }
    picture.before(panels);
  }
}
narrow.onchange = stackPanels;
stackPanels();

for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  let unfold = () => {};
  if (rows.length > 30) {
    table.classList.add("folded");
    const more = append(table.parentNode, "button", { textContent: `Show all ${rows.length}` });
    more.onclick = unfold = () => (table.classList.remove("folded"), more.remove());
  }
  if (table.matches(".linked")) linkToMaps(table, rows, unfold);
}

// A list belongs to the maps of its section, or else to those of the nearest section above.
function linkToMaps(table, rows, unfold) {
  let section = table.closest("section");
  while (section && !section.querySelector(".map")) section = section.previousElementSibling;
  const maps = [...(section?.querySelectorAll(".live-map") ?? [])].map((holder) => holder.placeMap);
  if (!maps.length) return table.classList.remove("linked");
  const mark = (number) => {
    rows.forEach((row, index) => (row.ariaCurrent = String(index + 1 === number)));
    for (const map of maps) map.choose(number);
  };
  rows.forEach((row, index) => {
    row.tabIndex = 0;
    row.onclick = () => {
      mark(index + 1);
      maps[0].zoomToChosen();
      maps[0].holder.scrollIntoView({ block: "center" });
      maps[0].map.getContainer().focus({ preventScroll: true });
    };
    row.onkeydown = (event) => event.key === "Enter" && row.onclick();
  });
  for (const map of maps) {
    map.onPlace = mark;
    map.listed = rows.length;
    map.showInList = (number) => {
      if (!rows[number - 1].offsetParent) unfold();
      rows[number - 1].focus({ preventScroll: true });
      rows[number - 1].scrollIntoView({ block: "center" });
    };
  }
}

const plots = [...document.querySelectorAll(".plot")];
const draw = (plot) => (plot.drawn ??= drawFigure(plot, jsonIn(plot.nextElementSibling)));
// Hundreds of charts would freeze the page, so the later ones wait until they are near.
const DRAWN_AT_ONCE = 40;
addEventListener("DOMContentLoaded", () => {
  const watcher = new IntersectionObserver((seen) => seen.forEach((each) => each.isIntersecting && draw(each.target)), { rootMargin: "100%" });
  plots.slice(DRAWN_AT_ONCE).forEach((plot) => watcher.observe(plot));
  Promise.all(plots.slice(0, DRAWN_AT_ONCE).map(draw)).then(() => (document.body.dataset.ready = "true"));
});

// Figures resize too late for the print snapshot, so lay the page out at paper width first.
function fitToPaper(printing) {
  document.body.classList.toggle("printing", printing);
  for (const plot of plots) {
    draw(plot);
    const [width, height] = printing ? [plot.clientWidth, plot.clientHeight] : [null, null];
    Plotly.relayout(plot, { width, height, autosize: !printing });
  }
  for (const holder of document.querySelectorAll(".live-map.moved")) holder.placeMap.resize();
}
addEventListener("beforeprint", () => fitToPaper(true));
addEventListener("afterprint", () => fitToPaper(false));
