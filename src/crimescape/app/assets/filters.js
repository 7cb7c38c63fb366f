// The filters live in the address, so a view can be bookmarked and shared. The form mirrors it.
const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const filters = () => new URLSearchParams(location.search);

function setFilters(query) {
  history.pushState(null, "", String(query) ? `?${query}` : location.pathname);
  dispatchEvent(new Event("popstate"));
}

function setFilter(name, value, prefix = "") {
  const query = new URLSearchParams([...filters()].filter(([key, old]) => key !== name || !old.startsWith(prefix)));
  if (value) query.append(name, prefix + value);
  setFilters(query);
}

function fillChoices(select, choices) {
  select.replaceChildren(new Option("All", ""), ...choices.map((choice) => new Option(choice, choice)));
}

function buildFilters(setup) {
  const form = $("filters");
  fillChoices(form.category, setup.categories);
  for (const level of ["zone", "subzone"]) {
    form[level].parentNode.hidden = !setup.levels[level];
    fillChoices(form[level], setup.levels[level]?.zones ?? []);
    for (const label of document.querySelectorAll(`[data-level=${level}]`)) label.textContent = setup.levels[level]?.name.replaceAll("_", " ");
  }
  form.hours.parentNode.hidden = $("weekdays").hidden = !setup.has_days;
  $("subzone-card").hidden = !setup.levels.subzone;
  $("columns").replaceChildren();
  for (const [column, choices] of Object.entries(setup.columns)) {
    const select = append(append($("columns"), "label", { textContent: column.replaceAll("_", " ") }), "select", { name: "where" });
    select.dataset.prefix = `${column}=`;
    fillChoices(select, choices);
  }
  showFilters();
}

function showFilters() {
  for (const field of $("filters").querySelectorAll("[name]")) {
    const prefix = field.dataset.prefix ?? "";
    const value = filters().getAll(field.name).filter((each) => each.startsWith(prefix)).join(", ").slice(prefix.length);
    // An address may name several values, or spell one its own way.
    if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value, value));
    if (field.value !== value) field.value = value;
  }
  for (const button of $("weekdays").elements) button.ariaPressed = String((filters().get("weekdays") ?? "").toLowerCase().includes(button.value));
}

for (const day of DAYS) {
  const button = append($("weekdays"), "button", { type: "button", textContent: day, value: day.toLowerCase() });
  button.onclick = () => {
    const chosen = [...$("weekdays").elements].filter((each) => (each.ariaPressed === "true") !== (each === button));
    setFilter("weekdays", chosen.map((each) => each.value).join(","));
  };
}
// A date fires changes while its year is still being typed.
$("filters").onchange = ({ target }) => /^0\d{3}-/.test(target.value) || setFilter(target.name, target.value, target.dataset.prefix);
$("filters").onsubmit = (event) => event.preventDefault();
$("filters").onreset = (event) => (event.preventDefault(), setFilters(""));
$("filter-box").open = innerWidth > 900;
addEventListener("popstate", showFilters);
