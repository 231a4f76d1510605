// The legend and the colour bar, on the page and under a saved picture.

const [BAR_WIDTH, BAR_HEIGHT, KEY_HEIGHT, KEY_GAP] = [280, 52, 20, 16];

function legendKeys(atlas, { layer, fill }) {
  return [
    ...atlas.layerColours.slice(0, layer).map((colour, index) => ({ name: `layer ${index + 1}`, colour })),
    ...(atlas.boundary.length ? [{ name: "decision boundary", colour: atlas.accent }] : []),
    ...(fill === "class" ? atlas.classes.map(({ name, colour }) => ({ name, colour, isArea: true })) : []),
    ...atlas.curves,
  ];
}

function showLegend(atlas, look) {
  const key = ({ name, colour, isArea }) =>
    element("li", {}, element("i", { className: isArea ? "area" : "", style: `background: ${colour}` }), name);
  byId("legend").replaceChildren(...legendKeys(atlas, look).map(key));
  const [bar, measure] = [byId("bar"), atlas.measure(look.fill)];
  bar.hidden = !measure;
  if (!measure) return;
  bar.ariaLabel = `${measure.name}: ${measure.ticks.map(([, text]) => text).join(", ")}`;
  paintBar(screenPen(bar), atlas, look, 0);
}

function box(pen, x, y, width, height, colour) {
  pen.begin();
  pen.moveTo(x, y);
  for (const corner of [[x + width, y], [x + width, y + height], [x, y + height]]) pen.lineTo(...corner);
  pen.fill(colour);
}

function paintBar(pen, atlas, { layer, fill }, top) {
  const [{ name, ramp, ticks }, left] = [atlas.measure(fill), 24];
  pen.text(layer < atlas.depth ? `${name}, after the last layer` : name, left, top + 8, "start", INK);
  // Each shade runs on to the end, under the later ones, so that no seams show.
  ramp.forEach((colour, shade) => {
    const start = (BAR_WIDTH * shade) / ramp.length;
    if (colour !== ramp[shade - 1]) box(pen, left + start, top + 18, BAR_WIDTH - start, 12, colour);
  });
  for (const [fraction, text] of ticks) {
    box(pen, left + fraction * BAR_WIDTH - 0.5, top + 30, 1, 4, INK);
    pen.text(text, left + fraction * BAR_WIDTH, top + 43, "middle", INK);
  }
}

// Text as keys without a colour, one for each line.
function lines(text, width) {
  const found = [""];
  for (const word of text.match(/\S{1,30}\s*/gu)) {
    if (ruler.measureText(found.at(-1) + word).width > width) found.push("");
    found[found.length - 1] += word;
  }
  return found.map((name) => ({ name }));
}

// Keys in rows of this width. Gives each its place, and the height of them all.
function flowed(items, width) {
  let [x, y] = [0, 0];
  const placed = items.map((item) => {
    const length = ruler.measureText(item.name).width + (item.colour ? 24 : 0);
    if (x && x + length > width) [x, y] = [0, y + KEY_HEIGHT];
    x += length + KEY_GAP;
    return { ...item, x: x - length - KEY_GAP, y };
  });
  return { placed, height: items.length ? y + KEY_HEIGHT : 0 };
}

function paintKeys(pen, keys, left, top) {
  for (const { name, colour, isArea, x, y } of keys) {
    const [middle, thickness] = [top + y + KEY_HEIGHT / 2, isArea ? 12 : 3];
    if (colour) box(pen, left + x, middle - thickness / 2, 18, thickness, colour);
    pen.text(name, left + x + (colour ? 24 : 0), middle, "start", INK);
  }
}
