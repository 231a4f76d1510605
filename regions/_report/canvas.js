// Drawing. A view puts the place (u, v) at the pixel (x + u * width, y - v * height).

const INK = "#1c2333";
const INK_SHARE = 0.15;
const EDGES_PER_STROKE = 200;

class Painter {
  constructor(pen, width, height, view) {
    Object.assign(this, { pen, width, height, view });
  }

  x(u) { return this.view.x + u * this.view.width; }

  y(v) { return this.view.y - v * this.view.height; }

  visible() {
    const { x, y, width, height } = this.view;
    return [-x / width, (y - this.height) / height, (this.width - x) / width, y / height];
  }

  traceRegions(atlas, regions) {
    this.pen.begin();
    for (const region of regions) {
      const first = 2 * atlas.offsets[region];
      this.pen.moveTo(this.x(atlas.corners[first]), this.y(atlas.corners[first + 1]));
      atlas.eachEdge(region, (u0, v0, u, v) => this.pen.lineTo(this.x(u), this.y(v)));
    }
  }

  tracePaths(paths) {
    this.pen.begin();
    for (const path of paths) path.forEach(([u, v], i) => this.pen[i ? "lineTo" : "moveTo"](this.x(u), this.y(v)));
  }

  dot(u, v, radius, colour) {
    this.pen.begin();
    this.pen.circle(this.x(u), this.y(v), radius);
    this.pen.fill(colour);
    this.pen.stroke("#fff", radius / 4);
  }
}

function paintMap(painter, atlas, look) {
  const regions = atlas.meeting(...painter.visible());
  if (look.fill === "class") {
    for (const { rings, colour } of atlas.classes) {
      painter.tracePaths(rings);
      painter.pen.fill(colour);
    }
  } else {
    paintRegions(painter, atlas, regions, look);
  }
  paintEdges(painter, atlas, regions, look.layer);
  painter.tracePaths(atlas.boundary);
  painter.pen.stroke("#fff", 5);
  painter.pen.stroke(atlas.accent, 2.6);
  for (const { path, colour } of atlas.curves) {
    painter.tracePaths([path]);
    painter.pen.stroke(colour, 2.2);
  }
  for (const [u, v, colour] of atlas.points) painter.dot(u, v, atlas.points.length > 2000 ? 1.6 : 3, colour);
  atlas.anchors.forEach(([u, v], i) => {
    painter.dot(u, v, 5.5, INK);
    painter.pen.text("pqr"[i], painter.x(u) + 8, painter.y(v) - 8, "start", INK);
  });
}

// Siblings come in a row and share a colour. Filling them as one shape leaves no seams between them.
function paintRegions(painter, atlas, regions, look) {
  const colours = regions.map((region) => atlas.colour(region, look));
  for (let start = 0, end = 1; start < regions.length; end++) {
    if (colours[end] === colours[start]) continue;
    painter.traceRegions(atlas, regions.slice(start, end));
    painter.pen.fill(colours[start]);
    start = end;
  }
}

// Deeper layers are thinner and lie beneath. The denser the view, the less ink each line gets.
function paintEdges(painter, atlas, regions, layer) {
  const edges = Array.from({ length: layer + 1 }, () => []);
  const nominal = (made) => 0.5 + 1.1 * 0.6 ** (made - 1);
  const diagonal = Math.hypot(painter.width, painter.height);
  let ink = 0;
  for (const region of regions) {
    atlas.eachEdge(region, (u0, v0, u1, v1, made) => {
      const isTwin = made > 0 && (u1 - u0) * Math.cos(1) + (v1 - v0) * Math.sin(1) < 0;
      if (made > layer || isTwin) return;
      edges[made].push([[u0, v0], [u1, v1]]);
      const length = Math.hypot((u1 - u0) * painter.view.width, (v1 - v0) * painter.view.height);
      if (made) ink += nominal(made) * Math.min(length, diagonal);
    });
  }
  const thinning = 1 + ink / (painter.width * painter.height * INK_SHARE);
  for (let made = layer; made >= 0; made--) {
    for (let start = 0; start < edges[made].length; start += EDGES_PER_STROKE) {
      painter.tracePaths(edges[made].slice(start, start + EDGES_PER_STROKE));
      painter.pen.stroke(made ? atlas.layerColours[made - 1] : "#6b7280", made ? nominal(made) / thinning : 1);
    }
  }
}

// Over a measure, a tint would read as another value.
function paintSelection(painter, atlas, region, { layer, fill }) {
  if (!atlas.measure(fill)) {
    painter.traceRegions(atlas, atlas.siblings(region, layer));
    painter.pen.fill("#ffd92f", 0.53);
  }
  painter.traceRegions(atlas, [region]);
  painter.pen.stroke("#fff", 5);
  painter.pen.stroke(INK, 2.2);
}

function paintTicks(painter, atlas) {
  const [left, bottom, right, top] = painter.visible();
  const [low, high] = [atlas.coordinates([left, bottom]), atlas.coordinates([right, top])];
  for (const axis of [0, 1]) {
    const rough = (high[axis] - low[axis]) / 8;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough);
    for (let i = 0; i <= 8; i++) {
      const value = (Math.ceil(low[axis] / step) + i) * step;
      const place = (value - atlas.lower[axis]) / (atlas.upper[axis] - atlas.lower[axis]);
      const text = String(Number(value.toPrecision(12))).replace("-", "−");
      const [x, y] = [painter.x(place), painter.y(place)];
      const isWhole = Math.min(x, painter.width - x) > ruler.measureText(text).width / 2;
      if (axis === 0 && isWhole) painter.pen.text(text, x, painter.height - 10, "middle", INK);
      if (axis === 1 && y > 6 && y < painter.height - 24) painter.pen.text(text, 5, y, "start", INK);
    }
  }
}
