// Brings a report to life: draws its figures, links its list to its map, and fits both to paper.
const plots = [...document.querySelectorAll(".plot")];
const draw = (plot) =>
  (plot.drawn ??= drawFigure(plot, JSON.parse(plot.nextElementSibling.textContent), plot.parentNode.matches(".map")));
// Hundreds of figures would freeze the page, so the later ones wait until they are near.
const DRAWN_AT_ONCE = 40;
const watcher = new IntersectionObserver((seen) => seen.forEach((each) => each.isIntersecting && draw(each.target)), { rootMargin: "100%" });
plots.slice(DRAWN_AT_ONCE).forEach((plot) => watcher.observe(plot));
Promise.all(plots.slice(0, DRAWN_AT_ONCE).map(draw)).then(() => (document.body.dataset.ready = "true"));

for (const map of document.querySelectorAll(".map")) map.addEventListener("pointerdown", () => (map.querySelector(".plot").moved = true));

for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  if (rows.length > 30) {
    table.classList.add("folded");
    const more = append(table.parentNode, "button", { textContent: `Show all ${rows.length}` });
    more.onclick = () => (table.classList.remove("folded"), more.remove());
  }
  if (!table.matches(".linked")) continue;
  const map = table.closest("section").querySelector(".map .plot") ?? document.querySelector(".map .plot");
  rows.forEach((row, number) => {
    row.tabIndex = 0;
    row.onclick = () => {
      map.moved = true;
      showBounds(map, map.layout.meta.places[number]);
      map.scrollIntoView({ block: "center" });
    };
    row.onkeydown = (event) => event.key === "Enter" && row.onclick();
  });
}

// Plotly resizes too late for the print snapshot, so lay the page out at paper width first.
function fitToPaper(printing) {
  document.body.classList.toggle("printing", printing);
  for (const plot of plots) {
    draw(plot);
    const [width, height] = printing ? [plot.clientWidth, plot.clientHeight] : [null, null];
    // Resizing a map widens its view each time, so one that has not been moved starts afresh.
    const { xaxis, yaxis } = JSON.parse(plot.nextElementSibling.textContent).layout;
    const view = plot.parentNode.matches(".map") && !plot.moved ? { "xaxis.range": xaxis.range, "yaxis.range": yaxis.range } : {};
    Plotly.relayout(plot, { width, height, autosize: !printing, ...view });
    if (plot.home) decorateMap(plot);
  }
}
addEventListener("beforeprint", () => fitToPaper(true));
addEventListener("afterprint", () => fitToPaper(false));
