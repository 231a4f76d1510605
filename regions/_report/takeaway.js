// What can be taken from the page: the view as a picture, and a region as text. Both carry the provisos.

const PNG_DENSITY = 3;
const CAPTION_MARGIN = 10;

// `penFor` makes a pen once the picture's size is known.
function paintPicture(penFor, atlas, view, look, selection) {
  const { clientWidth: width, clientHeight: height } = byId("map");
  const axes = atlas.dim > 1 ? `${atlas.variables[0]} across, ${atlas.variables[1]} up.` : `${atlas.variables[0]} across.`;
  const caption = [...atlas.provisos, axes].join(" ");
  const stage = look.layer < atlas.depth ? ` After layer ${look.layer} of ${atlas.depth}.` : "";
  const text = flowed(lines(caption + stage, width - 2 * CAPTION_MARGIN), 0);
  const keys = flowed(legendKeys(atlas, look), width - 2 * CAPTION_MARGIN);
  const keysTop = height + CAPTION_MARGIN + text.height;
  const total = keysTop + keys.height + (atlas.measure(look.fill) ? BAR_HEIGHT : 0) + CAPTION_MARGIN;
  const pen = penFor(width, total);
  box(pen, 0, 0, width, total, "#fff");
  pen.clipped(width, height, () => {
    const painter = new Painter(pen, width, height, view);
    paintMap(painter, atlas, look);
    if (selection) paintSelection(painter, atlas, selection.region, look);
    paintTicks(painter, atlas);
  });
  paintKeys(pen, text.placed, CAPTION_MARGIN, keysTop - text.height);
  paintKeys(pen, keys.placed, CAPTION_MARGIN, keysTop);
  if (atlas.measure(look.fill)) paintBar(pen, atlas, look, keysTop + keys.height + 4);
  return pen;
}

function saveSvg(...scene) {
  const { root } = paintPicture((width, height) => new SvgPen(width, height), ...scene);
  download(new Blob([new XMLSerializer().serializeToString(root)], { type: "image/svg+xml" }), "regions.svg");
}

function savePng(...scene) {
  const canvas = document.createElement("canvas");
  paintPicture((width, height) => new CanvasPen(canvas, width, height, PNG_DENSITY), ...scene);
  canvas.toBlob((blob) => download(blob, "regions.png"));
}

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function regionAsText(atlas, region) {
  const maps = atlas.outputNames.map((_, output) => mapText(atlas, region, output, String));
  const conditions = atlas.inequalities(region).map((row) => `  ${inequalityText(atlas, row, String)}`);
  const formulas = [...maps, "where", ...conditions].join("\n").replaceAll("−", "-").replaceAll("≤", "<=");
  return [formulas, "", `Region ${region} of ${atlas.provisos.join("\n")}`, ""].join("\n");
}

// Also a Python dict, for A @ x <= b and y = weight @ x + bias.
function regionAsJson(atlas, region) {
  const [rows, maps] = [atlas.inequalities(region), atlas.outputNames.map((_, output) => atlas.map(region, output))];
  return JSON.stringify({
    variables: atlas.variables,
    A: rows.map(({ normal }) => normal),
    b: rows.map(({ bound }) => bound),
    outputs: atlas.outputNames,
    weight: maps.map(({ weights }) => weights),
    bias: maps.map(({ bias }) => bias),
    about: atlas.provisos,
  });
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    byId("copied").value = "Copied.";
  } catch {
    byId("copied").value = "The browser does not let this page copy.";
  }
}
