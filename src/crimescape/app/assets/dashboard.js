// Draws the page from the server's answers, and again whenever the data or the filters change.
const LIVE_PAUSE = 400; // milliseconds between redraws while incidents pour in
let setup, view, placeMap, forecast = {};

function write(texts) {
  for (const [id, text] of Object.entries(texts)) $(id).textContent = text;
}

function showProblem(error) {
  Object.assign($("problem"), { hidden: !error, textContent: error?.message });
}

function draw(id, figure, whyEmpty) {
  $(id).dataset.empty = whyEmpty ?? "";
  return figure ? drawFigure($(id), figure) : Plotly.purge($(id));
}

// Rows are reused, so that a live update does not take the keyboard's focus away.
function fillList(list, items, fill) {
  while (list.children.length > items.length) list.lastChild.remove();
  items.forEach((item, number) => {
    const button = list.children[number]?.firstChild ?? append(append(list, "li"), "button", { type: "button" });
    button.replaceChildren();
    fill(button, item);
  });
}

function drawMap() {
  $("map-card").hidden = !setup.map;
  if (!setup.map) return;
  setup.base ??= readBase(setup.map);
  placeMap ??= Object.assign(new PlaceMap($("map"), setup.base, "Map of incidents and forecast boxes; the list beside it has the same boxes"), {
    onPlace: (rank) => (markBox(rank), rank && showPlace({ box: rank })),
    onGround: ({ x, y }) => showPlace({ x, y }, () => {}),
  });
  placeMap.setBase(setup.base);
  placeMap.setLayers([...view.layers, ...(forecast.layers ?? [])]);
  markRow(placeMap.state.chosen?.number);
}

function markRow(rank) {
  $("boxes").querySelectorAll("button").forEach((button, number) => (button.ariaCurrent = String(number + 1 === rank)));
}

function markBox(rank) {
  placeMap.choose(rank);
  markRow(rank);
  const [list, row] = [$("boxes"), $("boxes").children[rank - 1]];
  if (row) list.scrollTop = row.offsetTop - list.offsetTop - list.clientHeight / 2;
}

function drawView() {
  write({ ...view.totals, period: `incidents ${view.totals.period}` });
  write({ unlocated: view.map_note });
  $("nothing").hidden = view.count !== 0 || view.lacking.length > 0;
  if (!filters().get("from") && document.activeElement !== $("filters").from) $("filters").from.value = view.from;
  draw("trend", view.trend);
  draw("week", view.week, "These incidents have no usable time of day.");
  fillTable($("latest"), view.latest);
  for (const [name, rows] of Object.entries(view.ranked)) {
    fillList($(`ranked-${name}`), rows, (button, [label, count]) => {
      append(button, "span", { className: "label", textContent: label ?? "No category" });
      append(button, "span", { className: "number", textContent: count.toLocaleString() });
      button.style.setProperty("--share", `${(100 * count) / rows[0][1]}%`);
      button.onclick = () => (name === "category" ? setFilter(name, label) : showPlace({ [name]: label }));
    });
  }
}

function drawForecast() {
  const ready = forecast.state === "ready";
  const boxes = forecast.boxes ?? [];
  const changes = `${boxes.filter((box) => box.status === "new").length} new, ${boxes.filter((box) => box.status === "persistent").length} persistent, ${forecast.fading} fading.`;
  write({
    expected: forecast.expected ?? "–",
    cover: ready ? `expected in ${forecast.cover}` : "no forecast yet",
    hits: forecast.incidents ? `${forecast.hits} of ${forecast.incidents}` : "–",
    since: "incidents since the forecast fell in its boxes",
    "forecast-period": forecast.period ?? "",
    "forecast-said": ready ? `${changes} ${forecast.progress}` : (forecast.why ?? "Working out the forecast…"),
  });
  draw("box-weekdays", forecast.weekdays, ready ? "These incidents have no usable time of day." : "No forecast yet.");
  fillList($("boxes"), boxes, (button, box) => {
    append(button, "span", { className: `rank ${box.priority}`, textContent: box.rank });
    const label = append(button, "span", { className: "label", textContent: box.name });
    const chance = Math.min(99, Math.round(100 * box.probability));
    append(label, "small", { textContent: `${box.priority} priority · ${chance}% chance of any · ${box.since} so far` });
    if (box.status === "new") append(button, "span", { className: "tag", textContent: "new" });
    button.onclick = () => {
      placeMap.choose(box.rank);
      markRow(box.rank);
      placeMap.zoomToChosen();
      $("map").scrollIntoView({ block: "nearest" });
      showPlace({ box: box.rank });
    };
  });
}

function drawCompStat(table) {
  write({ "compstat-period": table.period ?? "", "compstat-said": table.said ?? table.why ?? "Counting…" });
  $("alerts").replaceChildren();
  for (const alert of table.alerts ?? []) append($("alerts"), "li", { textContent: alert });
  $("compstat").tHead.replaceChildren();
  const head = $("compstat").tHead.insertRow();
  for (const heading of table.headings ?? []) append(head, "th", { scope: "col", textContent: heading });
  fillTable($("compstat"), table.rows ?? []);
}

async function showPlace(which, onError = showProblem) {
  const query = filters();
  for (const [name, value] of Object.entries(which)) query.set(name, value);
  const place = await ask("place", query).catch(onError);
  if (!place) return;
  write({ "place-title": place.title });
  $("place-facts").replaceChildren();
  for (const fact of place.facts) append($("place-facts"), "li", { textContent: fact });
  $("place").showModal();
  draw("place-history", place.history);
  draw("place-week", place.week, "These incidents have no usable time of day.");
}

async function load() {
  const query = filters();
  // The counts come first, since the other two may set off work in the background.
  view = await ask("view", query);
  let compstat;
  [forecast, compstat] = await Promise.all([ask("forecast", query), ask("compstat", query)]);
  if (view.setup !== setup?.key) {
    buildFilters((setup = await ask("setup")));
    write({ name: setup.simulated ? "simulated city" : setup.name });
    $("simulated").hidden = !setup.simulated;
    $("upload").hidden &&= !view.empty;
  }
  const mayImport = setup.role === "write";
  $("board").hidden = $("download").hidden = view.empty;
  $("show-upload").hidden = view.empty || !mayImport;
  if (!mayImport) write({ "upload-help": "There are no incidents yet. Sign in with the write token to import some." });
  $("notices").replaceChildren();
  for (const notice of view.notices) append($("notices"), "p", { className: "warning", textContent: notice });
  Object.assign($("lacking"), { hidden: !view.lacking.length, textContent: view.lacking.join(" ") });
  if (view.empty) return;
  drawView();
  drawForecast();
  drawCompStat(compstat);
  drawMap();
}

// One load at a time; whatever changes meanwhile is picked up by one more.
let running = false, wanted = false;
async function update() {
  wanted = true;
  if (running) return;
  running = true;
  while (wanted) {
    wanted = false;
    const asked = location.search;
    await load().then(() => showProblem(null), (error) => {
      showProblem(error);
      if (!setup && location.search) append($("problem"), "button", { textContent: "Clear the filters", onclick: () => setFilters("") });
    });
    if (asked !== location.search) continue;
    $("board").ariaBusy = "false";
    if (wanted) await sleep(LIVE_PAUSE);
  }
  running = false;
}

$("download").onclick = () =>
  call("incidents.csv", filters()).then(async (response) => {
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: "incidents.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }, showProblem);
addEventListener("popstate", () => (($("board").ariaBusy = "true"), update()));

$("sign-in").hidden = Boolean(sessionStorage.getItem("token"));
listen(update);
