// Panning, zooming and pointing. The camera, a centre and a zoom, does not depend on the size of the page.

const REST_MILLISECONDS = 90;
const DRAG_PIXELS = 4;
const MARGIN_PIXELS = 34;

const atlas = await Atlas.read(byId("data").textContent);
const [map, slider, fills] = [byId("map"), byId("layer"), byId("fill")];
let camera, paintedView, selection, kept, press, timer;

const look = () => ({ layer: slider.valueAsNumber, fill: fills.value });
const middle = () => [map.clientWidth / 2, map.clientHeight / 2];
const painterOn = (id) => new Painter(screenPen(byId(id)), map.clientWidth, map.clientHeight, view());

function view() {
  let [width, height] = [map.clientWidth - 2 * MARGIN_PIXELS, map.clientHeight - 2 * MARGIN_PIXELS];
  const aspect = (atlas.upper[1] - atlas.lower[1]) / (atlas.upper[0] - atlas.lower[0]);
  if (atlas.dim === 2 && aspect > 1 / 3 && aspect < 3) {
    width = Math.min(width, height / aspect);
    height = width * aspect;
  }
  [width, height] = [width * camera.zoom, height * camera.zoom];
  return { x: middle()[0] - camera.centre[0] * width, y: middle()[1] + camera.centre[1] * height, width, height };
}

function placeAt([across, down]) {
  const { x, y, width, height } = view();
  return [(across - x) / width, (y - down) / height];
}

function repaint() {
  const { layer } = look();
  const count = atlas.layerCounts[layer - 1] ?? atlas.count;
  byId("layer-count").value = `${Math.min(layer, atlas.depth)} of ${atlas.depth}: ${count.toLocaleString("en")} activation regions`;
  byId("regions").style.transform = "";
  paintMap(painterOn("regions"), atlas, look());
  paintedView = view();
  showLegend(atlas, look());
  repaintOverlay();
  map.setAttribute("aria-busy", "false");
}

function repaintOverlay() {
  const painter = painterOn("overlay");
  if (selection) paintSelection(painter, atlas, selection.region, look());
  showDetails(atlas, selection, look().layer, kept);
  paintTicks(painter, atlas);
}

function writeAddress() {
  history.replaceState(null, "", fragmentOf(atlas, camera, look(), kept && selection));
}

function followAddress() {
  ({ camera, selection, layer: slider.value, fill: fills.value } = readFragment(atlas, location.hash));
  kept = selection !== undefined;
  showImage(atlas, selection?.place ?? camera.centre);
}

function commit() {
  repaint();
  writeAddress();
}

// A large map takes a while to paint, so the last picture is moved until the view comes to rest.
function moveTo(next) {
  camera = next;
  const scale = view().width / paintedView.width;
  const [dx, dy] = [view().x - scale * paintedView.x, view().y - scale * paintedView.y];
  byId("regions").style.transform = `translate(${dx}px, ${dy}px) scale(${scale})`;
  repaintOverlay();
  map.setAttribute("aria-busy", "true");
  clearTimeout(timer);
  timer = setTimeout(commit, REST_MILLISECONDS);
}

const pan = (dx, dy) => moveTo({ ...camera, centre: placeAt([middle()[0] - dx, middle()[1] - dy]) });

function zoom(factor, about = middle()) {
  const next = Math.min(Math.max(camera.zoom * factor, LEAST_ZOOM), MOST_ZOOM);
  const centre = placeAt(about).map((fixed, axis) => fixed + ((camera.centre[axis] - fixed) * camera.zoom) / next);
  moveTo({ centre, zoom: next });
}

function pointAt(pixel, clicked) {
  const place = placeAt(pixel);
  const region = atlas.regionAt(...place);
  if (clicked) kept = region !== undefined && !(kept && region === selection.region);
  if (region !== undefined && (clicked || !kept)) selection = { region, place };
  if (region !== undefined) showImage(atlas, place);
  repaintOverlay();
  if (clicked) writeAddress();
}

function pixel(event) {
  const frame = map.getBoundingClientRect();
  return [event.clientX - frame.left - map.clientLeft, event.clientY - frame.top - map.clientTop];
}

const KEYS = {
  ArrowLeft: () => pan(40, 0),
  ArrowRight: () => pan(-40, 0),
  ArrowUp: () => pan(0, 40),
  ArrowDown: () => pan(0, -40),
  "+": () => zoom(2),
  "-": () => zoom(0.5),
  Enter: () => pointAt(middle(), true),
};

map.onpointerdown = (event) => {
  press = { at: pixel(event), dragged: false };
  map.setPointerCapture(event.pointerId);
};
map.onpointermove = (event) => {
  if (!press) return pointAt(pixel(event), false);
  const [dx, dy] = pixel(event).map((value, axis) => value - press.at[axis]);
  if (!press.dragged && Math.hypot(dx, dy) < DRAG_PIXELS) return;
  press = { at: pixel(event), dragged: true };
  pan(dx, dy);
};
map.onpointerup = (event) => {
  if (press && !press.dragged) pointAt(pixel(event), true);
  press = undefined;
};
map.onpointercancel = () => (press = undefined);
map.onpointerleave = () => kept && showImage(atlas, selection.place);
map.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), pixel(event));
};
map.onkeydown = (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
byId("reset").onclick = () => moveTo(WHOLE_WINDOW);
byId("save-svg").onclick = () => saveSvg(atlas, view(), look(), kept && selection);
byId("save-png").onclick = () => savePng(atlas, view(), look(), kept && selection);
byId("copy-text").onclick = () => copy(regionAsText(atlas, selection.region));
byId("copy-json").onclick = () => copy(regionAsJson(atlas, selection.region));
fills.onchange = slider.oninput = commit;
onhashchange = () => {
  followAddress();
  repaint();
};
fills.append(...atlas.fills.map((value) => element("option", { value }, atlas.measure(value)?.name ?? value)));
slider.max = Math.max(atlas.depth, 1);
followAddress();
new ResizeObserver(repaint).observe(map);
