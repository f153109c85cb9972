// The plots of one pipeline, drawn by uPlot. This is loaded when the first are opened.
const RAW = "#9aa4b2", RESULTS = ["#2476d2", "#d9730d", "#2f9e63", "#a04bd1"];
const HEIGHT = 180, MOST_AT_ONCE = 16;

await Promise.all([["link", {rel: "stylesheet", href: "uplot.css"}], ["script", {src: "uplot.js"}]].map(([tag, place]) =>
  new Promise(function load(onload) {
    document.head.append(Object.assign(document.createElement(tag), place, {onload, onerror: () => setTimeout(load, 2000, onload)}));
  })));

const colour = name => getComputedStyle(document.body).getPropertyValue(name);
const withUnit = (text, unit) => unit ? `${text} ${unit}` : text;
const spelled = (value, digits) => {
  const rounded = Number(value.toPrecision(digits)), size = Math.abs(rounded);
  return size && (size < 1e-3 || size >= 1e9) ? rounded.toExponential() : String(rounded);
};

function decoded({exponent, rises}, isLogarithm) {
  let level = 0;
  const values = rises.map(rise => rise === null ? null : Number(`${level += rise}e${exponent}`));
  return isLogarithm ? values.map(value => value === null ? null : 10 ** value) : values;
}

function axis(scale, label, side) {
  const pen = {stroke: colour("--line"), width: 1}, font = "11px system-ui, sans-serif";
  return {
    scale, side, label, font, labelFont: font, labelSize: label ? 16 : 0, stroke: colour("--dim"), ticks: {...pen, size: 4},
    grid: {...pen, show: side !== 1}, space: side === 2 ? 64 : 28,
    values: (_, ticks) => ticks.map(tick => tick === null ? "" : spelled(tick, 12)),
    size: (_, texts) => side === 2 ? 24 : 14 + 7 * Math.max(3, ...(texts ?? []).map(text => text.length)),
  };
}

// uPlot's own margins start from zero for some values, which would flatten a field of 48,000 nT.
function padded(_, low, high) {
  const margin = 0.06 * (high - low) || 1e-3 * Math.abs(high) || 1;
  return low === null ? [0, 1] : [low - margin, high + margin];
}

const decades = (_, low, high) => low === null ? [1, 10] : uPlot.rangeLog(low, high, 10, true);

function options(panel, density, width) {
  const scaleOf = line => panel.own_scale && line.role === "raw" ? "raw" : "y";
  const unitOf = scale => panel.lines.find(line => scaleOf(line) === scale)?.unit ?? "";
  const vertical = density ? {distr: 3, range: decades} : {range: padded};
  const value = unit => (_, number) => number == null ? "–" : withUnit(spelled(number, density ? 3 : 12), unit);
  let results = 0;
  return {
    width, height: HEIGHT, padding: [8, panel.own_scale ? 0 : 14, 0, 0],
    scales: {x: {time: false, distr: density ? 3 : 1, range: (_, low, high) => low < high ? [low, high] : [low - 1, low + 1]}, y: vertical, raw: {...vertical}},
    axes: [axis("x", density ? `${panel.label} (${panel.unit})` : withUnit(panel.unit, panel.label), 2), axis("y", unitOf("y"), 3),
           ...panel.own_scale ? [axis("raw", withUnit("raw", unitOf("raw")), 1)] : []],
    series: [{label: "at", value: value(panel.unit)}, ...panel.lines.map(line => ({
      label: line.name, scale: scaleOf(line), value: value(line.unit), width: line.role === "raw" ? 1 : 1.4,
      stroke: line.role === "raw" ? RAW : RESULTS[results++ % RESULTS.length],
    }))],
  };
}

export class Plots {
  constructor(root) {
    this.root = root;
    this.figures = [];
    new ResizeObserver(() => this.figures.forEach(({plot}) => root.clientWidth && plot?.setSize({width: root.clientWidth, height: HEIGHT}))).observe(root);
  }

  columns = () => Math.max(64, Math.min(320, Math.round(this.root.clientWidth / 3)));
  isFrozen = place => this.figures[place].isFrozen;
  thaw = () => this.figures.forEach(figure => figure.isFrozen = false);

  visible() {
    const isSeen = ({top, bottom}) => bottom > -HEIGHT && top < innerHeight + HEIGHT;
    return this.figures.flatMap((figure, place) => isSeen(figure.node.getBoundingClientRect()) ? [place] : []).slice(0, MOST_AT_ONCE);
  }

  // Returns whether there are new panels, whose lines are still to be fetched.
  show({titles, panels}, density, isFrozen) {
    if (JSON.stringify(titles) !== this.titles) {
      this.titles = JSON.stringify(titles);
      this.figures.forEach(({plot}) => plot?.destroy());
      this.figures = titles.map(title => {
        const node = document.createElement("figure");
        node.append(Object.assign(document.createElement("figcaption"), {textContent: title}));
        return {node};
      });
      this.root.replaceChildren(...this.figures.map(({node}) => node));
      return titles.length > 0;
    }
    for (const [place, panel] of Object.entries(panels)) {
      const figure = this.figures[place], data = [panel.places, ...panel.lines].map(line => decoded(line, density));
      const layout = JSON.stringify([density, panel.unit, panel.own_scale, panel.lines.map(({name, unit}) => [name, unit])]);
      if (layout === figure.layout) {
        figure.plot.setData(data);
      } else {
        figure.plot?.destroy();
        figure.plot = new uPlot(options(panel, density, this.root.clientWidth), data, figure.node);
      }
      Object.assign(figure, {layout, isFrozen});
    }
    return false;
  }
}
