// Importing a file: a dry run shows how it would be read, and only then can it be stored.
const uploadForm = $("upload");
const importButton = uploadForm.querySelector("button");
let uploads = 0;

function fillTable(table, rows) {
  table.tBodies[0].replaceChildren();
  for (const row of rows) {
    const line = table.tBodies[0].insertRow();
    for (const cell of row) line.insertCell().textContent = cell;
  }
}

async function upload(dryRun) {
  const [file] = uploadForm.file.files;
  const mine = ++uploads;
  if (!file) return;
  const query = new URLSearchParams({ name: file.name, dry_run: dryRun });
  for (const field of $("upload-options").querySelectorAll("[name]")) query.set(field.name, field.value.trim());
  for (const input of uploadForm.querySelectorAll("[data-role]")) if (input.value) query.append("column", `${input.dataset.role}=${input.value}`);
  importButton.disabled = true;
  fillTable($("upload-columns"), []);
  Object.assign($("upload-said"), { className: "", textContent: dryRun ? "Reading the file…" : "Importing…" });
  try {
    const read = await ask("upload", query, { method: "POST", body: file });
    if (mine !== uploads) return;
    const counts = ["added", "updated", "known", "rejected"].map((fate) => `${read[`rows_${fate}`].toLocaleString()} ${fate}`).join(", ");
    const summary = `${read.rows_read.toLocaleString()} rows from ${read.first.slice(0, 10)} to ${read.last.slice(0, 10)}: ${counts}; ${read.rows_unlocated.toLocaleString()} without a position.`;
    $("upload-said").textContent = [dryRun ? "Not stored yet." : "Imported.", summary, read.shown].join(" ");
    if (dryRun) fillTable($("upload-columns"), Object.entries(Object.values(read.columns)[0]));
    else uploadForm.reset();
    importButton.disabled = !dryRun;
  } catch (error) {
    if (mine !== uploads) return;
    Object.assign($("upload-said"), { className: "warning", textContent: error.message });
    $("upload-options").open = true;
  }
}

uploadForm.onchange = () => upload(true);
uploadForm.onsubmit = (event) => (event.preventDefault(), upload(false));
$("show-upload").onclick = () => {
  uploadForm.hidden = !uploadForm.hidden;
  uploadForm.file.focus();
};
