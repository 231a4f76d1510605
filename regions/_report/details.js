// The panel about one region. Text is only ever added as text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const rounded = (value) => String(Number(value.toPrecision(6)));
const signed = (text) => text.replace(/^-/, "−");

function formula(weights, constant, names, spell) {
  const terms = weights.map((weight, j) => [weight, ` ${names[j]}`]).concat([[constant, ""]]).filter(([value]) => value);
  const size = (value, name) => `${spell(Math.abs(value))}${name}`.replace(/^1 /, "");
  const text = terms.map(([value, name]) => ` ${value < 0 ? "−" : "+"} ${size(value, name)}`).join("");
  return text.replace(/^ \+ /, "").replace(/^ − /, "−") || "0";
}

function mapText(atlas, region, output, spell) {
  const { weights, bias } = atlas.map(region, output);
  return `${atlas.outputNames[output]} = ${formula(weights, bias, atlas.variables, spell)}`;
}

function inequalityText(atlas, { normal, bound }, spell) {
  return `${formula(normal, 0, atlas.variables, spell)} ≤ ${signed(spell(bound))}`;
}

function placeText(atlas, x) {
  return x.map((value, j) => `${atlas.variables[j]} = ${signed(rounded(value))}`).join(", ");
}

// `write` takes a way to spell numbers. The row shows them rounded, and its tooltip in full.
function row(write, remark, later) {
  const cells = [element("td", { title: write(String) }, write(rounded)), element("td", {}, remark)];
  return element("tr", { className: later ? "later" : "" }, ...cells);
}

function mapRows(atlas, region, x) {
  return atlas.outputNames.map((_, output) => {
    const { weights, bias } = atlas.map(region, output);
    const here = weights.reduce((sum, weight, j) => sum + weight * x[j], bias);
    return row((spell) => mapText(atlas, region, output, spell), `here ${signed(rounded(here))}`);
  });
}

function inequalityRows(atlas, region, shownLayer) {
  return atlas.inequalities(region).map((inequality) => {
    const { layer, unit, gate } = inequality;
    const state = layer && atlas.state(region, gate) ? "on" : "off";
    const write = (spell) => inequalityText(atlas, inequality, spell);
    return row(write, layer ? `layer ${layer}, unit ${unit} ${state}` : "domain", layer > shownLayer);
  });
}

function patternRows(atlas, region, shownLayer) {
  return atlas.layerOffsets.slice(1).map((end, index) => {
    const start = atlas.layerOffsets[index];
    const bits = Array.from({ length: end - start }, (_, unit) => atlas.state(region, start + unit)).join("");
    return row(() => bits.replace(/.{8}(?=.)/g, "$& "), `layer ${index + 1}`, index >= shownLayer);
  });
}

function showDetails(atlas, selection, layer, kept) {
  [byId("hint").hidden, byId("copying").hidden, byId("copied").value] = [Boolean(selection), !selection, ""];
  if (!selection) return byId("region").replaceChildren();
  const { region, place } = selection;
  const x = atlas.coordinates(place).slice(0, atlas.dim);
  const section = (id, title, rows) => [element("h3", {}, title), element("table", { id }, ...rows)];
  const measured = ({ id, name, values }) => element("span", { id, title: values[region] }, `${name} ${rounded(values[region])}`);
  byId("region").replaceChildren(
    element("h2", {}, `Region ${region}${kept ? " (click it again to let go)" : ""}`),
    element("p", { id: "place", title: x.join(" ") }, `At ${placeText(atlas, x)}.`),
    element("p", { id: "measures" }, ...atlas.measures.map(measured)),
    ...section("affine-map", "Affine map", mapRows(atlas, region, x)),
    ...section("inequalities", "Inequalities", inequalityRows(atlas, region, layer)),
    ...section("pattern", atlas.folded ? "Pattern of the units that may switch" : "Pattern", patternRows(atlas, region, layer)),
  );
}
