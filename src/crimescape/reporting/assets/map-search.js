// A map's search box, which finds its numbered places, streets, junctions and zones.
const ADDRESS = /^(\d+)[a-z]?(?:\s*[-–]\s*(\d+))?\s+(?:(?:blocks?|blk)\s+(?:of\s+)?)?(.+)/i;
const SAME_STREET = 2500; // map metres, beyond which a point is on another street of its name

const zonesOf = (base) => [...base.zones, ...base.censusAreas];
const namesOn = (base) => [...zonesOf(base).map(([name]) => name), ...base.streetNames];
const piecesOf = (base, ...names) => [...base.streetPoints, ...base.streets].filter(({ name }) => names.includes(name));
const withoutSurroundings = (name) => name.replace(/^near\s+/i, "").split(/,|\s+near\s+|\s+\(/i)[0];

// Each way of finding gives a `name`, with a place's `number` or the `lines` to mark and `boxes` to go to.
function findNamed(base, typed) {
  const names = namesOn(base);
  const [name] = names.includes(typed) ? [typed] : namesLike(typed, names);
  if (!name) return;
  const lines = piecesOf(base, name);
  if (!lines.length) {
    const [, x, y] = zonesOf(base).find(([each]) => each === name);
    return { name, boxes: [grownBox([x, y, x, y], 1500)] };
  }
  const groups = [];
  for (const piece of lines) {
    const near = lines[0].isPoint ? groups.find((group) => boxesMeet(grownBox(boxAround(group), SAME_STREET), piece.box)) : groups[0];
    near ? near.push(piece) : groups.push([piece]);
  }
  return { name, lines, boxes: groups.map(boxAround) };
}

function findJunction(base, typed) {
  const sides = typed.split(/\s*[&/]\s*|\s+and\s+/i);
  if (sides.length !== 2) return;
  const [first, second] = sides.map((side) => piecesOf(base, ...namesLike(side, base.streetNames).slice(0, 6)));
  for (const one of first) {
    for (const other of second) {
      const at = one.name !== other.name && boxesMeet(grownBox(one.box, 40), other.box) && meetingPoint(one, other, 40);
      if (at) return { name: `${one.name} & ${other.name}`, lines: piecesOf(base, one.name, other.name), boxes: [[...at, ...at]] };
    }
  }
}

// The first place whose name begins with the typed words, or else whose blocks hold the address.
function findPlace(places, typed) {
  const spaced = (text) => `${wordsOf(text).join(" ")} `;
  const [, house, , street] = withoutSurroundings(typed).match(ADDRESS) ?? [];
  const holdsAddress = ({ name }) => {
    const [, low, high = low, own] = name.split(/,| near | \(/)[0].match(ADDRESS) ?? [];
    return house && own && +house >= +low && +house < +high + 100 && namesLike(street, [own]).length;
  };
  return places.find(({ name }) => spaced(name).startsWith(spaced(typed))) ?? places.find(holdsAddress);
}

function findOnMap(base, places, typed) {
  const street = withoutSurroundings(typed);
  const bare = street.match(ADDRESS)?.[3];
  return (
    places.find(({ name }) => name === typed && !base.streetNames.includes(name)) ??
    (bare ? findPlace(places, typed) : undefined) ??
    findNamed(base, typed) ??
    findPlace(places, typed) ??
    findJunction(base, typed) ??
    findJunction(base, street) ??
    findNamed(base, street) ??
    (bare ? findNamed(base, bare) : undefined)
  );
}

function addSearch(tools, placeMap, say) {
  const prompt = placeMap.base.streetNames.length ? "Find a street, junction or place" : "Find a zone";
  const form = append(tools, "form", { role: "search" });
  const input = append(form, "input", { type: "search", placeholder: prompt, ariaLabel: prompt, autocomplete: "off" });
  const list = append(form, "datalist", { id: `map-names-${document.querySelectorAll("datalist").length}` });
  input.setAttribute("list", list.id);
  if (!namesOn(placeMap.base).length) form.style.display = "none";
  const places = () => placeMap.state.layers.flatMap(({ shapes }) => shapes.filter(({ number }) => number)).map(({ number, details: [name] }) => ({ number, name }));
  let turn = 0; // among the streets of one name

  // A sandboxed frame, as in a notebook, never submits a form.
  function search() {
    const typed = input.value.trim();
    const found = typed && findOnMap(placeMap.base, places(), typed);
    say(found || !typed ? "" : `Nothing on this map is named “${typed}”.`);
    placeMap.update({ found: found?.lines ?? [] });
    if (!found) return;
    input.value = found.name;
    if (found.number) return placeMap.onPlace(found.number), placeMap.zoomToChosen();
    const shown = turn++ % found.boxes.length;
    placeMap.zoomTo(found.boxes[shown]);
    if (found.boxes.length > 1) say(`${found.name}: ${shown + 1} of ${found.boxes.length}. Press Enter for the next.`);
  }
  input.onkeydown = (event) => void (event.key === "Enter" && (event.preventDefault(), search()));
  input.oninput = ({ inputType }) => {
    turn = 0;
    const wasPicked = !inputType || inputType === "insertReplacementText";
    if (wasPicked || !input.value) return search();
    const names = new Set([...namesOn(placeMap.base), ...places().map(({ name }) => name)]);
    list.replaceChildren(...namesLike(input.value, [...names]).slice(0, 12).map((name) => new Option(name, name)));
  };
}
