// Reads a map's JSON. Coordinates are Web Mercator metres, and a box is [west, south, east, north].
const toLatLng = (x, y) => L.CRS.EPSG3857.unproject(L.point(x, y));
const toLatLngBounds = ([west, south, east, north]) => L.latLngBounds(toLatLng(west, south), toLatLng(east, north));
const boxesMeet = (a, b) => a[0] <= b[2] && b[0] <= a[2] && a[1] <= b[3] && b[1] <= a[3];
const grownBox = ([west, south, east, north], by) => [west - by, south - by, east + by, north + by];

function boxAround(parts) {
  const all = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { box } of parts) box.forEach((edge, side) => (all[side] = (side < 2 ? Math.min : Math.max)(all[side], edge)));
  return all;
}

// A path comes as its first point and then the step to each next one.
function readPath(steps) {
  const xy = [...steps];
  const box = [xy[0], xy[1], xy[0], xy[1]];
  for (let n = 2; n < xy.length; n++) {
    const axis = n % 2;
    xy[n] += xy[n - 2];
    box[axis] = Math.min(box[axis], xy[n]);
    box[axis + 2] = Math.max(box[axis + 2], xy[n]);
  }
  return { xy, box };
}

function readLayer(layer) {
  const shapes = layer.shapes.map((steps, n) => {
    const paths = steps.map(readPath);
    return { paths, box: boxAround(paths), details: layer.details[n], number: layer.numbers[n], spots: layer.spots?.[n] };
  });
  return { ...layer, shapes, paths: shapes.flatMap((shape) => shape.paths) };
}

function readBase(base) {
  const { names, name, mainCount, coarsest, paths } = base.streets;
  const streets = paths.map((steps, n) => Object.assign(readPath(steps), { name: names[name[n]], isMain: n < mainCount, coarsest: coarsest[n] }));
  const streetPoints = base.streetPoints.map(([name, ...xy]) => Object.assign(readPath(xy), { name, isPoint: true }));
  const streetNames = [...new Set([...names, ...streetPoints.map(({ name }) => name)])];
  return { ...base, streets, streetPoints, streetNames, borders: base.borders.map(readLayer) };
}

const ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth".split(" ");
const asNumber = (word) => String(ORDINALS.indexOf(word) + 1 || word.replace(/^(\d+)(st|nd|rd|th)$/, "$1"));
const wordsOf = (text) => text.normalize("NFKD").toLowerCase().replace(/[\p{M}'’]/gu, "").match(/[\p{L}\p{N}]+/gu)?.map(asNumber) ?? [];

// Whether `short` could abbreviate `word`, as "rd" does "road".
const abbreviates = (short, word) => short[0] === word[0] && !/\d/.test(short) && short.length <= 4 && new RegExp([...short].join(".*")).test(word);

// The names that have every typed word, whole, begun or abbreviated; the closest first.
function namesLike(typed, names) {
  const wanted = wordsOf(typed);
  const cost = (word, own) => (own === word ? 0 : own.startsWith(word) ? 2 : abbreviates(own, word) || abbreviates(word, own) ? 3 : Infinity);
  const scored = names.map((name) => {
    const words = wordsOf(name);
    const costs = wanted.map((word) => Math.min(...words.map((own) => cost(word, own))));
    // Abbreviations alone are no match: "Stanley" is not every "St".
    const isMatch = costs.some((each) => each < 3);
    return { name, cost: isMatch ? costs.reduce((sum, each) => sum + each, Math.abs(words.length - wanted.length) / 10) : Infinity };
  });
  return scored.filter((each) => each.cost < Infinity).sort((a, b) => a.cost - b.cost).map((each) => each.name);
}

const segments = ({ xy }) => Array.from({ length: xy.length / 2 - 1 }, (_, n) => xy.slice(2 * n, 2 * n + 4));
const distanceTo = (path, point) => Math.min(...segments(path).map(([ax, ay, bx, by]) => L.LineUtil.pointToSegmentDistance(point, L.point(ax, ay), L.point(bx, by))));

// A point where two paths cross, or come within `reach` of each other.
function meetingPoint(first, second, reach) {
  const others = segments(second);
  for (const [ax, ay, bx, by] of segments(first)) {
    for (const [cx, cy, dx, dy] of others) {
      const across = (bx - ax) * (dy - cy) - (by - ay) * (dx - cx);
      const t = ((cx - ax) * (dy - cy) - (cy - ay) * (dx - cx)) / across;
      const u = ((cx - ax) * (by - ay) - (cy - ay) * (bx - ax)) / across;
      const isNear = (share, length) => Math.abs(share - 0.5) <= 0.5 + reach / length;
      if (isNear(t, Math.hypot(bx - ax, by - ay)) && isNear(u, Math.hypot(dx - cx, dy - cy))) return [ax + t * (bx - ax), ay + t * (by - ay)];
    }
  }
}
