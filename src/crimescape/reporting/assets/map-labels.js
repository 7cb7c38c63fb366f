// Where a map's numbers and names go, so that none overprints another. All in the view's pixels.
const NUMBER_RADIUS = 10;
const LABEL_CELL = 3;
const SLIDE = 16; // between the spots that are tried along a street
// Around a small place, from the north-west, in widening rings.
const ASIDE = [19, 38, 57].flatMap((reach) => [1, 2, 3, 4, 5, 6, 7, 8].map((n) => [-reach * Math.cos((n * Math.PI) / 4), -reach * Math.sin((n * Math.PI) / 4)]));

class Labels {
  constructor(size, look) {
    Object.assign(this, { size, look, columns: Math.ceil(size.x / LABEL_CELL), numbers: [], names: [] });
    this.taken = new Uint8Array(this.columns * Math.ceil(size.y / LABEL_CELL));
  }

  // Takes the room within `radius` of a segment, if it is free and in view.
  claim(x, y, angle, length, radius) {
    const [cos, sin, cells] = [Math.cos(angle), Math.sin(angle), []];
    const [wide, tall] = [Math.abs(cos * length) / 2 + 8, Math.abs(sin * length) / 2 + 8];
    if (x < wide || y < tall || x > this.size.x - wide || y > this.size.y - tall) return false;
    for (let along = -length / 2 - radius; along <= length / 2 + radius; along += LABEL_CELL * 0.7) {
      for (let across = -radius; across <= radius; across += LABEL_CELL * 0.7) {
        const column = Math.floor((x + along * cos - across * sin) / LABEL_CELL);
        if (column < 0 || column >= this.columns) continue;
        const cell = Math.floor((y + along * sin + across * cos) / LABEL_CELL) * this.columns + column;
        if (this.taken[cell]) return false;
        cells.push(cell);
      }
    }
    for (const cell of cells) this.taken[cell] = 1;
    return true;
  }

  shortened(name) {
    return name.length <= this.look.longestName ? name : `${name.slice(0, this.look.longestName - 1)}…`;
  }

  addNumber(place, middle, corner, size) {
    let spots = ASIDE.slice(0, place.number <= this.look.alwaysNumbered ? undefined : 8).map(([dx, dy]) => [middle[0] + dx, middle[1] + dy]);
    if (size >= this.look.centredFrom) spots = [middle, ...spots.slice(0, 8)];
    const isLarge = size >= this.look.cornerFrom;
    const inward = this.look.cornerInset / Math.hypot(middle[0] - corner[0], middle[1] - corner[1]);
    if (isLarge && inward < 1) spots.unshift(corner.map((each, axis) => each + inward * (middle[axis] - each)));
    const spot = spots.find(([x, y]) => this.claim(x, y, 0, 0, NUMBER_RADIUS - 1));
    if (spot) this.numbers.push({ place, x: spot[0], y: spot[1], leader: isLarge ? spot : middle });
  }

  addAtPoint(name, [x, y], clearance, measure, isZone) {
    const text = this.shortened(name);
    const width = measure(text);
    const shift = [0, -16, 16].find((dy) => this.claim(x, y + dy, 0, width, clearance));
    if (shift !== undefined) this.names.push({ text, x, y: y + shift, angle: 0, width, isZone });
  }

  // `streets` have a `name` and `points`. Every street gets one label before any gets a second.
  addStreets(streets, near, clearance, measure) {
    const placed = new Map();
    const tried = streets.map(({ name, points }) => {
      const text = this.shortened(name);
      const width = measure(text);
      const away = ({ x, y }) => Math.hypot(x - near[0], y - near[1]);
      return { text, width, spots: this.straightSpots(points, width).sort((a, b) => away(a) - away(b)) };
    });
    for (const apart of [Infinity, this.look.nameRepeat]) {
      for (const { text, width, spots } of tried) {
        const same = placed.get(text) ?? [];
        const isApart = ({ x, y }) => same.every((other) => Math.hypot(other.x - x, other.y - y) >= apart);
        const spot = spots.find((each) => isApart(each) && this.claim(each.x, each.y, each.angle, width, clearance));
        if (!spot) continue;
        placed.set(text, [...same, spot]);
        this.names.push({ text, width, ...spot });
      }
    }
  }

  straightSpots(points, width) {
    const reached = [0];
    for (let n = 1; n < points.length; n++) reached.push(reached[n - 1] + Math.hypot(points[n][0] - points[n - 1][0], points[n][1] - points[n - 1][1]));
    const length = reached.at(-1);
    if (length < 0.8 * width) return [];
    const walker = (n = 1) => (distance) => {
      while (n < points.length - 1 && reached[n] < distance) n++;
      const share = (distance - reached[n - 1]) / (reached[n] - reached[n - 1] || 1);
      return points[n - 1].map((from, axis) => from + share * (points[n][axis] - from));
    };
    const [startAt, endAt, arc, spots] = [walker(), walker(), Math.min(width, length), []];
    for (let from = ((length - arc) % SLIDE) / 2; from <= length - arc; from += SLIDE) {
      const [[x1, y1], [x2, y2]] = [startAt(from), endAt(from + arc)];
      const [x, y] = [(x1 + x2) / 2, (y1 + y2) / 2];
      if (x < 0 || y < 0 || x > this.size.x || y > this.size.y || Math.hypot(x2 - x1, y2 - y1) < this.look.straightness * arc) continue;
      // Upright, and read upwards on a street that runs about north.
      const degrees = (((Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI + 460) % 180) - 100;
      spots.push({ x, y, angle: (degrees * Math.PI) / 180 });
    }
    return spots;
  }
}
