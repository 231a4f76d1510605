// The view, the fill and the selection, in the address. Places are written as inputs and not as pixels or
// region numbers, so they mean the same in another window, and in a report that was made again.

const [LEAST_ZOOM, MOST_ZOOM] = [0.5, 1e5]; // beyond this, the corners' single precision would show
const WHOLE_WINDOW = { centre: [0.5, 0.5], zoom: 1 };

function fragmentOf(atlas, { centre, zoom }, { layer, fill }, selection) {
  const point = (place) => atlas.coordinates(place).join(",").replaceAll("+", "");
  const parts = [`centre=${point(centre)}`, `zoom=${zoom}`, `layer=${layer}`, `fill=${fill}`];
  return `#${[...parts, ...(selection ? [`at=${point(selection.place)}`] : [])].join("&")}`;
}

// Whatever makes no sense here gets its default.
function readFragment(atlas, fragment) {
  const given = new URLSearchParams(fragment.slice(1));
  const numbers = (name) => (given.get(name) ?? "").split(",").map((text) => (text.trim() ? Number(text) : NaN));
  const place = (name) => {
    const found = numbers(name).length === 2 ? atlas.place(numbers(name)) : [NaN];
    return found.every(Number.isFinite) ? found : undefined;
  };
  const [[wanted], [layer], centre, at] = [numbers("zoom"), numbers("layer"), place("centre"), place("at")];
  const zoom = wanted > 0 ? Math.min(Math.max(wanted, LEAST_ZOOM), MOST_ZOOM) : 1;
  const showsSomething = centre?.every((fraction) => Math.abs(fraction - 0.5) < 0.5 + 1 / zoom);
  const [last, region] = [Math.max(atlas.depth, 1), at && atlas.regionAt(...at)];
  return {
    camera: showsSomething ? { centre, zoom } : WHOLE_WINDOW,
    layer: Number.isInteger(layer) && layer >= 1 && layer <= last ? layer : last,
    fill: atlas.fills.includes(given.get("fill")) ? given.get("fill") : atlas.fills[0],
    selection: region === undefined ? undefined : { region, place: at },
  };
}
