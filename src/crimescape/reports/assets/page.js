// Brings a report to life: draws its figures, links its list to its map, and fits both to paper.
const plots = [...document.querySelectorAll(".plot")];
const drawn = plots.map((plot) =>
  drawFigure(plot, JSON.parse(plot.nextElementSibling.textContent), plot.parentNode.matches(".map")),
);
Promise.all(drawn).then(() => (document.body.dataset.ready = "true"));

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
    const [width, height] = printing ? [plot.clientWidth, plot.clientHeight] : [null, null];
    Plotly.relayout(plot, { width, height, autosize: !printing });
    if (plot.home) decorateMap(plot);
  }
}
addEventListener("beforeprint", () => fitToPaper(true));
addEventListener("afterprint", () => fitToPaper(false));
