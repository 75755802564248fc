// Draws each figure.chart from the JSON inside it.
(() => {
  "use strict";
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim();
  const translucent = (name, alpha) => () => {
    const hex = colour(name);
    return hex + Math.round(255 * alpha).toString(16).padStart(2, "0");
  };
  const exact = new Intl.NumberFormat("en-GB", { maximumSignificantDigits: 5 });
  const brief = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4, notation: "compact" });
  const instant = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 19).replace("T", " ");
  const day = "{D} {MMM}", belowDay = "\n" + day;
  // For each least distance between ticks: a tick's label, and what it adds on a new year, month and day.
  const ticks = [
    [28 * 86400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
    [86400, day, "\n{YYYY}", null, null, null, null, null, 1],
    [60, "{HH}:{mm}", belowDay, null, belowDay, null, null, null, 1],
    [0.001, "{HH}:{mm}:{ss}", belowDay, null, belowDay, null, null, null, 1],
  ];
  const plots = [], timed = [];

  function line(chart, series) {
    const dots = series.style === "dots", stroke = () => colour(series.colour);
    return {
      label: series.name,
      show: !series.hidden,
      spanGaps: Boolean(chart.spanGaps),
      stroke,
      width: series.colour === "blue" ? 2 : 1.25,
      dash: series.style === "dashed" ? [6, 4] : undefined,
      fill: series.style === "area" ? translucent(series.colour, 0.22) : undefined,
      paths: dots ? () => null : series.style === "steps" ? uPlot.paths.stepped({ align: -1 }) : undefined,
      points: dots
        ? { show: true, size: 4, width: 0, fill: translucent(series.colour, 0.5) }
        : { show: series.style === "joined" || chart.data[0].length === 1, size: 8, fill: stroke },
      value: (_, value) => (value == null ? "" : exact.format(value) + (chart.unit ?? "")),
    };
  }

  function options(chart, figure) {
    const axis = { stroke: () => colour("faint"), font: "12px system-ui, sans-serif", ticks: { show: false }, grid: { stroke: () => colour("line"), width: 1 } };
    const labels = (unit) => (_, values) => values.map((value) => (value == null ? "" : brief.format(value) + unit));
    const x = chart.time
      ? { ...axis, values: ticks, space: 56, size: 40 }
      : { ...axis, values: labels(""), size: 26, label: chart.xLabel, labelSize: 18, labelFont: axis.font };
    const fromZero = (_, low, high) => (high > 0 && low >= 0 ? [0, 1.05 * high] : uPlot.rangeNum(low ?? 0, high ?? 1, 0.1, true));
    const padded = (_, low, high) => {
      const margin = 0.02 * (high - low) || 1;
      return [low - margin, high + margin];
    };
    return {
      width: figure.clientWidth,
      height: chart.low ? 165 : 250,
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), "Etc/UTC"),
      scales: { x: chart.time ? {} : { time: false, range: padded }, y: chart.log ? { distr: 3 } : chart.tight ? {} : { range: fromZero } },
      axes: [x, { ...axis, values: labels(chart.unit ?? ""), size: 56, grid: chart.log ? { ...axis.grid, filter: powersOfTen } : axis.grid }],
      cursor: chart.time ? { y: false, sync: { key: "time", setSeries: false } } : { y: false, drag: { x: false, y: false } },
      legend: { markers: { width: 0, fill: (_, i) => (i ? `var(--${chart.series[i - 1].colour})` : null) } },
      hooks: chart.time ? { setScale: [follow] } : {},
      series: [
        { label: " ", value: (_, value) => (value == null ? "" : chart.time ? instant(value) + " UTC" : "at " + exact.format(value)) },
        ...chart.series.map((series) => line(chart, series)),
      ],
    };
  }

  function powersOfTen(_, splits) {
    return splits.map((split) => (Math.abs(Math.log10(split) - Math.round(Math.log10(split))) < 1e-9 ? split : null));
  }

  // follow gives every chart over time the span of the one that changed.
  function follow(leader, scale) {
    if (scale !== "x") return;
    const { min, max } = leader.scales.x;
    leader.root.parentNode.dataset.span = `${min} ${max}`;
    for (const plot of timed) {
      if (plot.scales.x.min != null && (plot.scales.x.min !== min || plot.scales.x.max !== max)) plot.setScale("x", { min, max });
    }
  }

  // A finger cannot drag out a span, nor can a keyboard.
  function zoomButtons(plot) {
    const first = plot.data[0][0], last = plot.data[0].at(-1), group = document.createElement("span");
    const shortest = (4 * (last - first)) / plot.data[0].length;
    group.className = "zoom";
    for (const [text, name, factor, shift] of [
      ["‹", "Earlier", 1, -0.5], ["›", "Later", 1, 0.5], ["+", "Zoom in", 0.5, 0], ["−", "Zoom out", 2, 0], ["All", "Show all", Infinity, 0],
    ]) {
      const button = Object.assign(document.createElement("button"), { type: "button", textContent: text, title: name, ariaLabel: name });
      button.addEventListener("click", () => {
        const { min, max } = plot.scales.x, width = Math.min(Math.max(factor * (max - min), shortest), last - first);
        const from = Math.min(Math.max((min + max - width) / 2 + shift * width, first), last - width);
        plot.setScale("x", { min: from, max: from + width });
      });
      group.append(button);
    }
    return group;
  }

  for (const figure of document.querySelectorAll("figure.chart")) {
    const chart = JSON.parse(figure.querySelector("script").textContent);
    const plot = new uPlot(options(chart, figure), chart.data, figure);
    Object.assign(plot.ctx.canvas, { role: "img", ariaLabel: chart.title });
    plots.push(plot);
    if (chart.time) {
      timed.push(plot);
      if (!figure.parentNode.querySelector(".zoom")) figure.querySelector("figcaption").append(zoomButtons(plot));
    }
    new ResizeObserver(() => {
      if (figure.clientWidth !== plot.width) requestAnimationFrame(() => plot.setSize({ width: figure.clientWidth, height: plot.height }));
    }).observe(figure);
  }
  matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => plots.forEach((plot) => plot.redraw(false)));
})();
