// A map's gestures and tiles.

// The wheel and a swipe belong to the page, unless the reader means them for the map.
function shareGestures(map, holder) {
  // The map is aimed at once the pointer moves on it, but not when it scrolls under a resting one.
  let isAimedAt = false;
  let scrolled = { timeStamp: -Infinity, screenX: Infinity, screenY: Infinity };
  const leaveToPage = (event) => void (event.ctrlKey || ((isAimedAt = false), (scrolled = event)));
  const frame = map.getContainer();
  addEventListener("wheel", leaveToPage, { passive: true });
  frame.addEventListener("pointerleave", () => (isAimedAt = false));
  frame.addEventListener("pointermove", ({ timeStamp, screenX, screenY }) => {
    isAimedAt ||= timeStamp - scrolled.timeStamp > 300 && Math.hypot(screenX - scrolled.screenX, screenY - scrolled.screenY) > 10;
  });
  holder.addEventListener("wheel", (event) => {
    const isFullyOut = event.deltaY > 0 && map.getZoom() <= map.getMinZoom() + 1e-6;
    if (event.ctrlKey || (isAimedAt && !isFullyOut)) return;
    if (!isAimedAt) leaveToPage(event);
    event.stopPropagation();
  }, { capture: true, passive: true });
  frame.addEventListener("pointerdown", ({ pointerType }) => {
    isAimedAt = true;
    map.dragging[pointerType === "touch" ? "disable" : "enable"]();
  });
}

// Tiles are asked for only after a click. `onChange(areShown)` tells whether they fill the view.
function addTiles(button, map, { url }, onChange, say) {
  const server = url.match(/\/\/(?:[^/@]*@)?([^/]+)/)?.[1] ?? "the tile server";
  const tiles = L.tileLayer(url, { maxZoom: map.getMaxZoom(), maxNativeZoom: 18, referrerPolicy: "strict-origin" });
  let failed, loaded, timer;
  const fail = () => {
    say(`The street map could not be loaded from ${server}. Check the connection, or the address in CRIMESCAPE_TILES.`);
    onChange(false);
  };
  tiles.on({
    loading: () => ((failed = loaded = false), clearTimeout(timer), (timer = setTimeout(() => loaded || fail(), 8000))),
    tileload: () => (loaded = true),
    tileerror: () => failed || ((failed = true), fail()),
    load: () => failed || (say(""), onChange(true)),
    remove: () => (clearTimeout(timer), say(""), onChange(false)),
  });
  button.ariaPressed = "false";
  button.onclick = () => {
    // OpenStreetMap requires a Referer, and only a page from a web server can send one.
    if (/(^|\.)openstreetmap\.org$/.test(server) && !/^https?:$/.test(location.protocol)) {
      return say("OpenStreetMap does not serve a page that is opened from a file. Use the dashboard, put this report on a web server, or make it again with your own tile server in CRIMESCAPE_TILES.");
    }
    button.ariaPressed = String(!map.hasLayer(tiles));
    map.hasLayer(tiles) ? tiles.remove() : tiles.addTo(map);
  };
}
