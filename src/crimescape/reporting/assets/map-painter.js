// Paints one view of a map on a canvas, and says what lies at a pixel of it.
const CHOSEN = "#d4117c";
const FOUND_POINT = { symbol: "m-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z", radius: 9, fill: `${CHOSEN}70` };
const MAP_FONT = "system-ui, 'Segoe UI', sans-serif";

function paintPath(context, style, fade, path) {
  const given = path ? [path] : [];
  if (style.fill && style.fill !== "none") {
    Object.assign(context, { fillStyle: style.fill, globalAlpha: (style.opacity ?? 1) * fade });
    context.fill(...given, "evenodd");
    context.globalAlpha = 1;
  }
  if (style.stroke && style.stroke !== "none") {
    Object.assign(context, { strokeStyle: style.stroke, lineWidth: style.width, lineJoin: "round" });
    context.setLineDash(style.dashed ? [3, 3] : []);
    context.stroke(...given);
  }
}

function paintSymbols(context, layer, spots) {
  const symbol = new Path2D();
  symbol.addPath(new Path2D(layer.symbol), new DOMMatrix().scale(layer.radius));
  for (const [x, y] of spots) {
    context.translate(x, y);
    paintPath(context, layer, 1, symbol);
    context.translate(-x, -y);
  }
}

class Painter {
  // The canvas reaches `margin` pixels beyond the view, so that a short pan needs no painting.
  constructor(canvas, map, base, margin) {
    const [size, ratio, crs] = [map.getSize(), devicePixelRatio, L.CRS.EPSG3857];
    const corner = crs.project(map.containerPointToLatLng([0, 0]));
    const unit = (2 * Math.PI * L.Projection.SphericalMercator.R) / crs.scale(map.getZoom());
    Object.assign(this, { base, size, corner, unit, margin, look: base.look, context: canvas.getContext("2d") });
    this.scale = unit * Math.cos((map.getCenter().lat * Math.PI) / 180); // metres to a pixel
    this.view = [corner.x, corner.y - size.y * unit, corner.x + size.x * unit, corner.y];
    this.box = grownBox(this.view, margin * unit);
    const [width, height] = [size.x, size.y].map((side) => Math.round((side + 2 * margin) * ratio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.context.setTransform(ratio, 0, 0, ratio, margin * ratio, margin * ratio);
    this.whole = [-margin, -margin, size.x + 2 * margin, size.y + 2 * margin];
    this.context.clearRect(...this.whole);
  }

  pixel(x, y) {
    return [(x - this.corner.x) / this.unit, (this.corner.y - y) / this.unit];
  }

  atScale([near, far]) {
    const [low, high] = this.look.scales;
    return near + (far - near) * Math.min(1, Math.max(0, Math.log(this.scale / low) / Math.log(high / low)));
  }

  trace(paths) {
    const { context, corner, unit } = this;
    context.beginPath();
    for (const { xy, box } of paths) {
      if (!boxesMeet(box, this.box)) continue;
      context.moveTo((xy[0] - corner.x) / unit, (corner.y - xy[1]) / unit);
      for (let n = 2; n < xy.length; n += 2) context.lineTo((xy[n] - corner.x) / unit, (corner.y - xy[n + 1]) / unit);
    }
  }

  draw(paths, style, fade = 1) {
    this.trace(paths);
    paintPath(this.context, style, fade);
  }

  // Over tiles, which have their own streets, the shading is fainter and the streets are left out.
  paint({ layers, chosen, found, overTiles }) {
    const { context, look, base } = this;
    this.layers = layers;
    this.fade = this.atScale(look.fade) * (overTiles ? 0.7 : 1);
    this.paintShading(layers.filter((layer) => layer.shading));
    const streets = overTiles ? [] : base.streets.filter((street) => street.coarsest >= this.scale && boxesMeet(street.box, this.box));
    // A canvas strokes lines of one pixel far faster than wider ones, and short paths than long ones.
    const wanted = this.atScale(look.streetWidth);
    const width = wanted < 1.8 ? Math.min(wanted, 1) : wanted;
    for (const street of streets) this.draw([street], { stroke: look.streetColour, width: width * (street.isMain ? look.mainWidth : 1) });
    this.trace(base.borders.at(-1).paths);
    context.rect(...this.whole);
    paintPath(context, { fill: look.outside }, 1);
    this.draw(found, { stroke: `${CHOSEN}70`, width: 8 });
    paintSymbols(context, FOUND_POINT, found.filter(({ isPoint }) => isPoint).map(({ xy }) => this.pixel(...xy)));
    for (const layer of [...base.borders, ...layers]) {
      if (layer.symbol) paintSymbols(context, layer, layer.paths.filter(({ box }) => boxesMeet(box, this.box)).map(({ xy }) => this.pixel(...xy)));
      else if (!layer.shading) for (const shape of layer.shapes) if (boxesMeet(shape.box, this.box)) this.draw(shape.paths, layer, this.fade);
    }
    if (chosen) for (const [stroke, width] of [["#fff", 8], [CHOSEN, 4]]) this.draw(chosen.paths, { stroke, width });
    this.placeLabels(streets, overTiles ? [] : base.streetPoints, chosen, found);
    this.paintLabels(chosen);
  }

  // Bands are painted solid and then thinned together, so that nested ones do not add up to opaque.
  paintShading(bands) {
    if (!bands.length) return;
    for (const band of bands) this.draw(band.paths, { fill: band.fill });
    this.context.save();
    Object.assign(this.context, { globalCompositeOperation: "destination-out", globalAlpha: 1 - bands[0].opacity * this.fade });
    this.context.fillRect(...this.whole);
    this.context.restore();
  }

  useFont(isZone) {
    this.context.font = `${isZone ? "600 12px" : "11.5px"} ${MAP_FONT}`;
  }

  placeLabels(streets, points, chosen, found) {
    const { look, context } = this;
    const labels = (this.labels = new Labels(this.size, look));
    const measure = (text) => context.measureText(text).width;
    const all = this.layers.flatMap((layer) => (layer.numbers.length ? layer.shapes : []));
    const places = all.filter(({ box }) => boxesMeet(box, this.view));
    places.sort((a, b) => (b === chosen) - (a === chosen) || a.number - b.number);
    for (const place of places) {
      const { box, spots } = place;
      const size = Math.max(box[2] - box[0], box[3] - box[1]) / this.unit;
      if (size < look.numberedFrom && place.number > look.alwaysNumbered && place !== chosen && all.length > look.fewPlaces) continue;
      labels.addNumber(place, this.pixel(spots[0], spots[1]), this.pixel(spots[2], spots[3]), size);
    }
    this.useFont(true);
    if (this.scale >= look.zoneNamesFrom) for (const [name, x, y] of this.base.zones) labels.addAtPoint(name, this.pixel(x, y), this.base.zones.length > look.manyZones ? 22 : 9, measure, true);
    this.useFont(false);
    const clearance = this.atScale(look.nameClearance) + 1;
    const addPoints = (some) => {
      for (const { name, xy, box } of some) if (boxesMeet(box, this.view)) labels.addAtPoint(name, this.pixel(xy[0], xy[1] + 8 * this.unit), clearance, measure);
    };
    addPoints(found.filter(({ isPoint }) => isPoint));
    // The street that was searched for comes first, and then those at the chosen or first place.
    const first = places[0];
    const named = this.scale <= look.streetNamesUpTo ? streets.filter(({ name }) => name) : [];
    const away = (street) => distanceTo(street, L.point(first.spots));
    const atFirst = named.filter(({ box }) => first && boxesMeet(box, first.box)).sort((a, b) => away(a) - away(b));
    const inView = [...new Set([...found, ...atFirst, ...named])].filter(({ box, isPoint }) => !isPoint && boxesMeet(box, this.view));
    const lines = inView.map(({ name, xy }) => ({ name, points: Array.from({ length: xy.length / 2 }, (_, n) => this.pixel(xy[2 * n], xy[2 * n + 1])) }));
    labels.addStreets(lines, [this.size.x / 2, this.size.y / 2], clearance, measure);
    if (this.scale <= look.streetNamesUpTo) addPoints(points.filter((point) => !found.includes(point)));
  }

  paintLabels(chosen) {
    const { context, labels } = this;
    context.setLineDash([]);
    Object.assign(context, { textAlign: "center", textBaseline: "middle", strokeStyle: "#fff", lineWidth: 3 });
    for (const { text, x, y, angle, isZone } of labels.names) {
      context.save();
      this.useFont(isZone);
      context.fillStyle = isZone ? "#5b4a82" : "#17212b";
      context.translate(x, y);
      context.rotate(angle);
      context.strokeText(text, 0, 0);
      context.fillText(text, 0, 0);
      context.restore();
    }
    context.beginPath();
    for (const { x, y, leader } of labels.numbers) context.moveTo(x, y), context.lineTo(...leader);
    paintPath(context, { stroke: "#17212b", width: 1 });
    for (const { place, x, y } of labels.numbers) {
      context.beginPath();
      context.arc(x, y, NUMBER_RADIUS, 0, 2 * Math.PI);
      paintPath(context, { fill: place === chosen ? CHOSEN : "#fff", stroke: "#17212b", width: 1 }, 1);
      Object.assign(context, { fillStyle: place === chosen ? "#fff" : "#000", font: `700 12px ${MAP_FONT}` });
      context.fillText(place.number, x, y + 0.5, 2 * NUMBER_RADIUS - 3);
    }
  }

  // The top shape with details at a pixel, or else within `slack` pixels of it.
  shapeAt({ x, y }, slack) {
    const numbered = this.labels.numbers.find((each) => Math.hypot(each.x - x, each.y - y) <= NUMBER_RADIUS);
    if (numbered) return numbered.place;
    const [east, north] = [this.corner.x + x * this.unit, this.corner.y - y * this.unit];
    const near = grownBox([east, north, east, north], slack * this.unit);
    const shapes = this.layers.flatMap((layer) => layer.shapes.filter(({ details, box }) => details && boxesMeet(box, near))).reverse();
    const at = this.context.getTransform().transformPoint({ x, y });
    const isRing = ({ xy }) => xy.length > 2 && xy[0] === xy.at(-2) && xy[1] === xy.at(-1);
    const isInside = ({ paths }) => (this.trace(paths.filter(isRing)), this.context.isPointInPath(at.x, at.y, "evenodd"));
    const isBeside = ({ paths }) => paths[0].xy.length === 2 || (this.trace(paths), this.context.isPointInStroke(at.x, at.y));
    this.context.lineWidth = 2 * slack;
    const inside = shapes.find(isInside);
    return inside?.number ? inside : (shapes.find((shape) => (shape.number || !inside) && isBeside(shape)) ?? inside);
  }
}
