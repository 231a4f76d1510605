// The regions as columns, and look-ups in them. A place (u, v) is a fraction of the window.

const ARRAY_KINDS = { f8: Float64Array, f4: Float32Array, i4: Int32Array, u1: Uint8Array };

async function inflate({ kind, data }) {
  const text = atob(data);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ARRAY_KINDS[kind](await new Response(stream).arrayBuffer());
}

class Atlas {
  static async read(text) {
    const { arrays, ...facts } = JSON.parse(text);
    for (const [name, array] of Object.entries(arrays)) facts[name] = await inflate(array);
    for (const measure of facts.measures) {
      [measure.values, measure.shades] = [await inflate(measure.values), await inflate(measure.shades)];
    }
    return new Atlas(facts);
  }

  constructor(facts) {
    Object.assign(this, facts);
    this.count = this.offsets.length - 1;
    this.depth = this.layerOffsets.length - 1;
    this.fills = [...(this.classes.length ? ["class"] : []), "pattern", ...this.measures.map(({ id }) => id)];
    this.bounds = new Float32Array(4 * this.count);
    for (let region = 0; region < this.count; region++) {
      let [left, bottom, right, top] = [Infinity, Infinity, -Infinity, -Infinity];
      this.eachEdge(region, (u, v) => {
        [left, right] = [Math.min(left, u), Math.max(right, u)];
        [bottom, top] = [Math.min(bottom, v), Math.max(top, v)];
      });
      this.bounds.set([left, bottom, right, top], 4 * region);
    }
  }

  eachEdge(region, visit) {
    const { corners, offsets, edgeLayers } = this;
    for (let i = offsets[region]; i < offsets[region + 1]; i++) {
      const next = i + 1 < offsets[region + 1] ? i + 1 : offsets[region];
      visit(corners[2 * i], corners[2 * i + 1], corners[2 * next], corners[2 * next + 1], edgeLayers[i]);
    }
  }

  where(test) {
    const found = [];
    for (let region = 0; region < this.count; region++) if (test(region)) found.push(region);
    return found;
  }

  meeting(left, bottom, right, top) {
    const box = this.bounds;
    return this.where((r) => box[4 * r] <= right && box[4 * r + 1] <= top && box[4 * r + 2] >= left && box[4 * r + 3] >= bottom);
  }

  coordinates(place) {
    return place.map((fraction, axis) => this.lower[axis] + fraction * (this.upper[axis] - this.lower[axis]));
  }

  place(coordinates) {
    return coordinates.map((value, axis) => (value - this.lower[axis]) / (this.upper[axis] - this.lower[axis]));
  }

  // The inequalities decide, as they have more digits than the corners.
  regionAt(u, v) {
    const x = this.coordinates([u, v]);
    const holds = ({ normal, bound }) => normal.reduce((sum, a, j) => sum + a * x[j], 0) <= bound;
    return this.meeting(u - 1e-6, v - 1e-6, u + 1e-6, v + 1e-6).find((region) => this.inequalities(region).every(holds));
  }

  inequalities(region) {
    const found = [];
    for (let i = this.rowOffsets[region]; i < this.rowOffsets[region + 1]; i++) {
      const row = [...this.rows.subarray(i * (this.dim + 1), (i + 1) * (this.dim + 1))];
      const [layer, unit] = this.rowUnits.subarray(2 * i, 2 * i + 2);
      found.push({ bound: row.pop(), normal: row, layer, unit, gate: this.rowGates[i] });
    }
    return found;
  }

  map(region, output) {
    const start = (region * this.outputNames.length + output) * (this.dim + 1);
    return { weights: [...this.maps.subarray(start, start + this.dim)], bias: this.maps[start + this.dim] };
  }

  state(region, gate) {
    return (this.patterns[(region * this.patterns.length) / this.count + (gate >> 3)] >> (gate & 7)) & 1;
  }

  // The regions that were still one with this region after the layer.
  siblings(region, layer) {
    if (layer >= this.depth) return [region];
    return this.where((other) => {
      for (let gate = 0; gate < this.layerOffsets[layer]; gate++) {
        if (this.state(other, gate) !== this.state(region, gate)) return false;
      }
      return true;
    });
  }

  measure(fill) {
    return this.measures.find(({ id }) => id === fill);
  }

  colour(region, { layer, fill }) {
    const measure = this.measure(fill);
    if (measure) return measure.ramp[measure.shades[region]];
    const start = 3 * ((layer - 1) * this.count + region);
    return `rgb(${this.colours[start]},${this.colours[start + 1]},${this.colours[start + 2]})`;
  }
}
