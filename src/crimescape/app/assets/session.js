// The token, requests that carry it, and the stream of changes.
const $ = (id) => document.getElementById(id);

// The token travels in the link's fragment, which browsers never send, and leaves the address at once.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  sessionStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}
takeToken();
addEventListener("hashchange", () => takeToken() && location.reload());

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", event.target.token.value.trim());
  location.reload();
};

async function call(path, query, options) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`api/${path}?${query ?? ""}`, { headers, ...options }).catch(() => {
    throw new Error("The server cannot be reached. Check that crimescape serve is still running.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    $("sign-in").hidden = false;
    $("board").hidden = $("upload").hidden = true;
    throw new Error("That token was not accepted. The server makes a new one each time it starts.");
  }
  const answer = await response.json().catch(() => ({ detail: `The server failed (${response.status}). Try again.` }));
  throw new Error(answer.shown ?? answer.detail);
}

const ask = async (...request) => (await call(...request)).json();
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

function showConnection(text) {
  $("connection").textContent = text;
  $("connection").className = text === "Live" ? "live" : "";
}

// EventSource cannot send a token, so the stream is read through fetch.
async function listen(onChange) {
  while ($("sign-in").hidden) {
    try {
      const stream = (await call("events")).body.pipeThrough(new TextDecoderStream()).getReader();
      showConnection("Live");
      for (let part; !(part = await stream.read()).done; ) if (part.value.includes("data:")) onChange();
    } catch {
      onChange(); // which shows what is wrong
    }
    showConnection("Reconnecting…");
    await sleep(2000);
  }
  showConnection("Signed out");
}
