// Draws Plotly figures. A map's axes are Web Mercator metres, so street tiles line up with it.
const HALF_WORLD = 20037508.34;

function drawFigure(plot, figure, isMap) {
  const config = { responsive: true, displayModeBar: false, doubleClick: isMap ? false : "reset" };
  return Plotly.react(plot, figure.data, figure.layout, config).then(() => {
    if (!isMap) return;
    if (!plot.home) addMapTools(plot);
    plot.home = figure.layout.meta.home;
    decorateMap(plot);
  });
}

function showBounds(plot, [west, south, east, north]) {
  return Plotly.relayout(plot, { "xaxis.range": [west, east], "yaxis.range": [south, north] });
}

function boundsOf(plot) {
  const [[west, east], [south, north]] = [plot.layout.xaxis.range, plot.layout.yaxis.range];
  return [west, south, east, north];
}

function zoomBy(plot, factor) {
  const [west, south, east, north] = boundsOf(plot);
  const [dx, dy] = [((east - west) * (1 - factor)) / 2, ((north - south) * (1 - factor)) / 2];
  return showBounds(plot, [west + dx, south + dy, east - dx, north - dy]);
}

function append(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addMapTools(plot) {
  const tools = append(plot.parentNode, "div", { className: "map-tools" });
  const button = (textContent, ariaLabel, onclick) =>
    append(tools, "button", { type: "button", textContent, ariaLabel, onclick });
  button("+", "Zoom in", () => zoomBy(plot, 0.5));
  button("−", "Zoom out", () => zoomBy(plot, 2));
  button("Whole area", "Show the whole area", () => showBounds(plot, plot.home));
  const tiles = button("Street map (online)", "Load a street map from the internet", () => {
    plot.showsTiles = !plot.showsTiles;
    tiles.ariaPressed = String(plot.showsTiles);
    decorateMap(plot);
  });
  plot.scale = append(plot.parentNode, "div", { className: "map-scale" });
  plot.credit = append(plot.parentNode, "div", { className: "map-credit" });
  plot.on("plotly_relayout", (change) => "images" in change || decorateMap(plot));
}

function decorateMap(plot) {
  const [west, south, east, north] = boundsOf(plot);
  const metresPerPixel = (east - west) / plot.clientWidth / Math.cosh((south + north) / 2 / 6378137);
  const power = 10 ** Math.floor(Math.log10(120 * metresPerPixel));
  const metres = [5, 2, 1].find((step) => step * power <= 120 * metresPerPixel) * power;
  plot.scale.style.width = `${metres / metresPerPixel}px`;
  plot.scale.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
  const usesOsm = plot.showsTiles || plot.layout.meta.osm;
  plot.credit.textContent = usesOsm ? "© OpenStreetMap contributors" : "";
  if (plot.showsTiles || plot.layout.images?.length) {
    Plotly.relayout(plot, { images: plot.showsTiles ? tilesFor(plot) : [] });
  }
}

function tilesFor(plot) {
  const [west, south, east, north] = boundsOf(plot);
  const wanted = Math.log2((2 * HALF_WORLD * plot.clientWidth) / (east - west) / 256);
  const z = Math.max(0, Math.min(18, Math.round(wanted)));
  const size = (2 * HALF_WORLD) / 2 ** z;
  const index = (metres) => Math.max(0, Math.min(2 ** z - 1, Math.floor((HALF_WORLD + metres) / size)));
  const images = [];
  for (let x = index(west); x <= index(east); x++) {
    for (let y = index(-north); y <= index(-south); y++) {
      const source = document.documentElement.dataset.tiles.replace(/{(\w)}/g, (_, key) => ({ x, y, z })[key]);
      const corner = { x: x * size - HALF_WORLD, y: HALF_WORLD - y * size };
      images.push({ source, ...corner, sizex: size, sizey: size, xref: "x", yref: "y", sizing: "stretch", layer: "below", opacity: 0.75 });
    }
  }
  return images;
}
