// The map of reports and of the dashboard. Leaflet moves it; one canvas holds all that is drawn.
const PAINTED_MARGIN = 160; // pixels

class PlaceMap {
  onPlace = (number) => this.choose(number);
  onGround = null; // given the Web Mercator point of a click that is on no place
  listed = 0; // how many places `showInList` can show
  state = { layers: [], chosen: undefined, found: [], overTiles: false };

  constructor(holder, base, description, view) {
    Object.assign(this, { holder, base, view });
    const tools = append(holder, "div", { className: "map-tools" });
    const said = append(holder, "p", { className: "map-said warning", role: "status" });
    const frame = append(holder, "div", { role: "application", ariaLabel: `${description}. The arrow keys move it, and plus and minus zoom.` });
    const key = append(holder, "div", { className: "map-key" });
    this.caption = append(holder, "p", { className: "map-chosen", role: "status" });
    const map = (this.map = L.map(frame, { zoomControl: false, attributionControl: false, trackResize: false, zoomSnap: 0, wheelPxPerZoomLevel: 50, maxZoom: 19, bounceAtZoomLimits: false }));
    this.fit();
    this.canvas = document.createElement("canvas");
    this.overlay = L.svgOverlay(this.canvas, map.getBounds()).addTo(map);

    const scale = L.control.scale({ metric: !base.imperial, imperial: base.imperial }).addTo(map).getContainer();
    key.appendChild(scale).classList.add("map-scale");
    this.legend = append(key, "span", { className: "map-legend" });
    const credit = (this.credit = append(key, "span", { className: "map-credit", textContent: base.credit }));
    this.note = append(key, "span", { textContent: base.note });
    append(key, "span", { className: "map-hint", textContent: "Move and zoom the map with two fingers." });

    const say = (text) => (said.textContent = text);
    const button = (textContent, ariaLabel, onclick) => append(tools, "button", { type: "button", textContent, ariaLabel, onclick });
    button("+", "Zoom in", () => map.zoomIn());
    button("−", "Zoom out", () => map.zoomOut());
    button("Whole area", "Show the whole area", () => map.fitBounds(toLatLngBounds(this.base.home), { animate: false }));
    const showTiles = (overTiles) => {
      credit.textContent = [...new Set([this.base.credit, tiles.ariaPressed === "true" && base.tiles.credit])].filter(Boolean).join(" · ");
      if (overTiles !== this.state.overTiles) this.update({ overTiles });
    };
    const tiles = button("Street map (online)", null);
    addTiles(tiles, map, base.tiles, showTiles, say);
    addSearch(tools, this, say);
    shareGestures(map, holder);
    this.listen();
    new ResizeObserver(() => this.resize()).observe(frame);
  }

  // It cannot be zoomed out past the whole area, so from there the wheel scrolls the page.
  fit() {
    const [map, home] = [this.map, toLatLngBounds(this.base.home)];
    const view = this.view ? toLatLngBounds(this.view) : home;
    this.fitting = true;
    map.options.minZoom = 0;
    const widest = Math.min(map.getBoundsZoom(home), map.getBoundsZoom(view));
    if (!this.holder.matches(".moved")) map.setView(view.getCenter(), map.getBoundsZoom(view), { reset: true });
    map.options.minZoom = Math.min(widest, map.getZoom());
    this.fitting = false;
  }

  // The dashboard's streets and zones can change while it is open.
  setBase(base) {
    if (base === this.base) return;
    this.base = base;
    this.credit.textContent ||= base.credit;
    this.note.textContent = base.note;
    this.fit();
  }

  resize() {
    const frame = this.map.getContainer();
    if (!frame.clientWidth || this.map.getSize().equals([frame.clientWidth, frame.clientHeight])) return;
    this.fitting = true;
    this.map.invalidateSize();
    this.fit();
    this.update();
  }

  listen() {
    const map = this.map;
    const tooltip = L.tooltip({ direction: "auto", offset: [12, 0], opacity: 1 });
    let isMoving = false;
    map.on("movestart", () => ((isMoving = true), tooltip.close()));
    map.on("mouseout", () => tooltip.close());
    map.on("drag", () => this.overlay.getBounds().contains(map.getBounds()) || this.update());
    map.on("moveend", () => {
      isMoving = false;
      if (this.fitting) return;
      this.holder.classList.add("moved");
      this.update();
    });
    map.on("mousemove", ({ containerPoint, latlng }) => {
      const shape = !isMoving && this.painter?.shapeAt(containerPoint, 5);
      map.getContainer().classList.toggle("over-place", Boolean(shape?.number));
      if (!shape) return tooltip.close();
      tooltip.setContent(describe(document.createElement("div"), shape, "div")).setLatLng(latlng).openOn(map);
    });
    map.on("click", ({ containerPoint, latlng, originalEvent }) => {
      const shape = this.painter?.shapeAt(containerPoint, originalEvent.pointerType === "touch" ? 12 : 5);
      tooltip.close();
      this.onPlace(shape?.number);
      if (shape?.number) return;
      if (shape) describe(this.caption, shape, "span");
      this.onGround?.(L.CRS.EPSG3857.project(latlng));
    });
  }

  update(changes) {
    Object.assign(this.state, changes);
    if (!this.map.getSize().x) return;
    this.painter = new Painter(this.canvas, this.map, this.base, PAINTED_MARGIN);
    this.painter.paint(this.state);
    this.overlay.setBounds(toLatLngBounds(this.painter.box));
  }

  setLayers(given) {
    const layers = (this.state.layers = given.map(readLayer));
    this.legend.replaceChildren();
    for (const layer of layers.filter(({ name }) => name).reverse()) {
      const entry = append(this.legend, "span");
      const context = append(entry, "canvas", { width: 28, height: 28 }).getContext("2d");
      entry.append(layer.name);
      context.scale(2, 2);
      context.rect(1.5, 1.5, 11, 11);
      layer.symbol ? paintSymbols(context, layer, [[7, 7]]) : paintPath(context, layer, 1);
    }
    // The chosen place stays marked only while its number still means the same ground.
    const { chosen } = this.state;
    this.choose(chosen && String(this.place(chosen.number)?.box) === String(chosen.box) ? chosen.number : undefined);
  }

  place(number) {
    return number && this.state.layers.map(({ shapes, numbers }) => shapes[numbers.indexOf(number)]).find(Boolean);
  }

  choose(number) {
    const chosen = this.place(number);
    this.update({ chosen });
    this.caption.replaceChildren();
    if (!chosen) return;
    describe(this.caption, chosen, "span");
    append(this.caption, "button", { type: "button", textContent: "Zoom to it", onclick: () => this.zoomToChosen() });
    if (number <= this.listed) append(this.caption, "button", { type: "button", textContent: "Show in the list", onclick: () => this.showInList(number) });
  }

  zoomToChosen() {
    const { box } = this.state.chosen ?? {};
    if (box) this.zoomTo(grownBox(box, 0.6 * Math.max(box[2] - box[0], box[3] - box[1])));
  }

  // No closer than shows a few blocks around.
  zoomTo(box) {
    this.map.fitBounds(toLatLngBounds(grownBox(box, 20)), { maxZoom: 16.5, animate: false });
  }
}

// Names come from users' files, so they are only ever set as text.
function describe(parent, { number, details: [title, ...lines] }, tag) {
  append(append(parent, tag), "strong", { textContent: number ? `${number}. ${title}` : title });
  for (const textContent of lines) append(parent, tag, { textContent });
  return parent;
}
