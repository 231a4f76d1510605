// Two things to draw with, so that one set of painting steps serves the screen, PNG and SVG.

const FONT = "12px system-ui, sans-serif";
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: FONT });

class CanvasPen {
  constructor(canvas, width, height, density) {
    [canvas.width, canvas.height] = [width * density, height * density];
    this.context = Object.assign(canvas.getContext("2d"), { lineJoin: "round", font: FONT, textBaseline: "middle" });
    this.context.scale(density, density);
  }

  begin() { this.context.beginPath(); }

  moveTo(x, y) { this.context.moveTo(x, y); }

  lineTo(x, y) { this.context.lineTo(x, y); }

  circle(x, y, radius) { this.context.arc(x, y, radius, 0, 2 * Math.PI); }

  fill(colour, opacity = 1) {
    Object.assign(this.context, { fillStyle: colour, globalAlpha: opacity }).fill("evenodd");
    this.context.globalAlpha = 1;
  }

  stroke(colour, width) { Object.assign(this.context, { strokeStyle: colour, lineWidth: width }).stroke(); }

  text(words, x, y, anchor, colour) {
    const textAlign = anchor === "middle" ? "center" : anchor;
    Object.assign(this.context, { textAlign, fillStyle: colour, strokeStyle: "#fff", lineWidth: 3 }).strokeText(words, x, y);
    this.context.fillText(words, x, y);
  }

  clipped(width, height, paint) {
    this.context.save();
    this.context.clip(new Path2D(`M0 0H${width}V${height}H0Z`));
    paint();
    this.context.restore();
  }
}

class SvgPen {
  constructor(width, height) {
    this.root = this.add("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "stroke-linejoin": "round", style: `font: ${FONT}` });
    this.parent = this.root;
  }

  add(tag, attributes) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    this.parent?.append(node);
    return node;
  }

  begin() { this.path = ""; }

  moveTo(x, y) { this.path += `M${+x.toFixed(2)} ${+y.toFixed(2)}`; }

  lineTo(x, y) { this.path += `L${+x.toFixed(2)} ${+y.toFixed(2)}`; }

  circle(x, y, radius) {
    this.moveTo(x - radius, y);
    for (const across of [2 * radius, -2 * radius]) this.path += `a${radius} ${radius} 0 0 0 ${across} 0`;
  }

  fill(colour, opacity = 1) {
    this.add("path", { d: this.path, fill: colour, "fill-rule": "evenodd", ...(opacity < 1 && { "fill-opacity": opacity }) });
  }

  stroke(colour, width) {
    if (this.path) this.add("path", { d: this.path, fill: "none", stroke: colour, "stroke-width": +width.toPrecision(3) });
  }

  text(words, x, y, anchor, colour) {
    const style = { fill: colour, stroke: "#fff", "stroke-width": 3, "paint-order": "stroke", "text-anchor": anchor };
    // XML has no way to write control characters.
    this.add("text", { x, y: y + 4, ...style }).textContent = words.replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " ");
  }

  clipped(width, height, paint) {
    this.parent = this.add("svg", { width, height });
    paint();
    this.parent = this.root;
  }
}

function screenPen(canvas) {
  return new CanvasPen(canvas, canvas.clientWidth, canvas.clientHeight, devicePixelRatio);
}
