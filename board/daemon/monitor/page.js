// The daemon's state, asked for about once a second. Plots are fetched only while they are on the screen.
const POLL_MS = 1000, STALE_MS = 8000, GIVE_UP_MS = 30000;
const LOSSES = {lost: "lost at the source", passed_raw: "passed raw", dropped: "dropped", undelivered: "undelivered"};
const cards = new Map();
let answeredMs = performance.now(), wake = () => {};

// Children are appended as text, never parsed, so names from a device or a file cannot become markup.
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), {className});
  made.append(...children);
  return made;
}
const whole = value => value.toLocaleString("en");
const ms = value => value === null ? "–" : `${value.toFixed(1)} ms`;
const utc = (seconds, length = 19) => new Date(1e3 * seconds).toJSON()?.slice(0, length).replace("T", " ") ?? "–";
const get = async path => (await fetch(path, {signal: AbortSignal.timeout(GIVE_UP_MS)})).json();

function duration(seconds) {
  const [size, unit] = [[172800, "d"], [7200, "h"], [120, "min"]].find(([least]) => seconds >= least) ?? [2, "s"];
  return `${(seconds / (size / 2)).toFixed(seconds < 10 ? 1 : 0)} ${unit}`;
}

function show(target, [text, tone]) {
  target.textContent = text;
  target.classList.remove("good", "warn", "bad");
  target.classList.add(tone);
}

function stateOf(one, daemon) {
  if (one.state !== "running") return [one.state === "failed" ? "failed" : daemon === "starting" ? "starting" : "ended", "bad"];
  if (one.problems.length) return ["has problems", "bad"];
  if (daemon !== "running") return [daemon, "warn"];
  if (one.last_frame_age_s === null) return ["no frames yet", "warn"];
  return one.warnings.length ? ["has a warning", "warn"] : ["running", "good"];
}

function figuresOf(one) {
  const recent = one.latency.recent_p99_ms, compression = one.compression;
  return [
    ["last frame", one.last_frame_age_s === null ? "none yet" : `${duration(one.last_frame_age_s)} ago`],
    ["received", whole(one.counts.received_frames)],
    ...Object.entries(LOSSES).map(([name, text]) => [text, whole(one.counts[`${name}_frames`]), one.counts[`${name}_frames`]]),
    ["p99, last 10 s", ms(recent), one.budget_ms !== null && recent > one.budget_ms],
    ["budget", ms(one.budget_ms)],
    ["model's delay", one.delay_ms === null ? `${whole(one.delay_frames)} frames` : ms(one.delay_ms)],
    one.backlog_frames && ["wait for the model", whole(one.backlog_frames), true],
    one.outbox_frames !== null && ["wait for the broker", whole(one.outbox_frames)],
    one.disk_full_in_s !== null && ["disk is full in", duration(one.disk_full_in_s)],
    compression && ["compression", compression.ratio ? `${compression.ratio.toFixed(2)} : 1` : "–"],
    compression && ["promise", compression.promise],
  ].filter(Boolean);
}

function briefOf(one) {
  const lost = Object.keys(LOSSES).reduce((sum, name) => sum + one.counts[`${name}_frames`], 0);
  return one.problems[0] ?? one.warnings[0] ?? [
    one.last_frame_age_s !== null && `last frame ${duration(one.last_frame_age_s)} ago`,
    one.latency.recent_p99_ms !== null && `p99 ${ms(one.latency.recent_p99_ms)}`,
    `${whole(lost)} lost`,
    one.compression?.ratio && `${one.compression.ratio.toFixed(2)} : 1`,
  ].filter(Boolean).join(" · ");
}

class Card {
  constructor(name) {
    this.name = name;
    this.root = document.getElementById("pipeline").content.firstElementChild.cloneNode(true);
    this.part("h2").textContent = name;
    this.root.addEventListener("toggle", () => wake());
    for (const button of this.root.querySelectorAll("button")) {
      button.onclick = () => {
        button.ariaPressed = String(button.ariaPressed !== "true");
        this.isFrozen = false;
        this.part(".hint").textContent = this.isOn(".pause") ? "Drag to zoom, and double-click to go back." : "";
        wake();
      };
    }
    document.querySelector("main").append(this.root);
  }

  part = selector => this.root.querySelector(selector);
  isOn = selector => this.part(selector).ariaPressed === "true";

  update(one, daemon) {
    const model = one.model ? ` with ${one.model} on ${one.runs_on}` : "";
    const listed = (texts, tone) => texts.map(text => element("li", tone, text));
    show(this.part(".state"), stateOf(one, daemon));
    this.part(".brief").textContent = briefOf(one);
    this.part(".route").textContent = `${one.source} → ${one.task}${model} → ${one.sinks.join(", ")}`;
    this.part(".notices").replaceChildren(...listed(one.problems, "bad"), ...listed(one.warnings, "warn"), ...listed(one.remarks, "dim"));
    this.part("dl").replaceChildren(...figuresOf(one).map(([label, value, isBad]) =>
      element("div", "", element("dt", "", label), element("dd", isBad ? "bad" : "", value))));
    const outages = one.outages.map(({start_s, end_s, cause}) =>
      `${utc(start_s)} UTC, ${end_s === null ? "and since" : `for ${duration(end_s - start_s)}`}: ${cause}`).reverse();
    this.part(".outages").replaceChildren(...outages.length ? [element("h3", "", "Outages"), element("ul", "", ...listed(outages, ""))] : []);
  }

  async draw() {
    const isPaused = this.isOn(".pause"), density = this.isOn(".density");
    if (!this.root.open) return;
    this.plots ??= new (await import("./page.plots.js")).Plots(this.part(".plots"));
    // A pause fetches every point once, to zoom into. After that it fetches only what scrolls into view.
    const wanted = this.plots.visible().filter(place => !this.isFrozen || !this.plots.isFrozen(place));
    if (this.isFrozen && !wanted.length) return;
    if (!this.isFrozen) this.plots.thaw();
    const query = new URLSearchParams([["pipeline", this.name], ["density", density],
      ["columns", isPaused ? 2048 : this.plots.columns()], ...wanted.map(place => ["panels", place])]);
    this.isFrozen = isPaused;
    const traces = await get(`traces?${query}`);
    if (this.plots.show(traces, density, isPaused)) wake();
    if (traces.table) this.list(traces.table);
  }

  list({names, units, rows}) {
    const headings = names.map((name, at) => at ? name + (units[at] ? ` (${units[at]})` : "") : "time (UTC)");
    const cells = row => row.map((value, at) => value === null ? "–" : at ? String(Number(value.toPrecision(7))) : utc(value, 23));
    const line = (tag, texts) => element("tr", "", ...texts.map(text => element(tag, "", text)));
    this.part(".rows").replaceChildren(element("table", "", line("th", headings), ...rows.reverse().map(row => line("td", cells(row)))));
  }
}

function showReport(report) {
  const tones = report.pipelines.map(one => stateOf(one, report.state)[1]);
  const state = report.state !== "running" ? [report.state, "warn"] : !report.healthy ? ["has problems", "bad"]
    : tones.includes("warn") ? ["needs a look", "warn"] : ["healthy", "good"];
  show(document.getElementById("state"), state);
  document.getElementById("host").textContent = `${report.host} · up ${duration(report.uptime_s)}`;
  document.getElementById("sensors").textContent = [
    ...Object.entries(report.temperatures_c).map(([name, value]) => `${name} ${value.toFixed(1)} °C`),
    ...Object.entries(report.powers_w).map(([name, value]) => `${name} ${value.toFixed(2)} W`),
  ].join(" · ");
  for (const [name, card] of cards) {
    if (!report.pipelines.some(one => one.name === name)) cards.delete(name), card.root.remove();
  }
  for (const one of report.pipelines) {
    if (!cards.has(one.name)) cards.set(one.name, new Card(one.name));
    cards.get(one.name).update(one, report.state);
  }
  document.body.className = "";
  answeredMs = performance.now();
}

function showSilence() {
  show(document.getElementById("state"), [`no answer for ${duration((performance.now() - answeredMs) / 1e3)}`, "bad"]);
  cards.forEach(card => show(card.part(".state"), ["unknown", "bad"]));
  document.body.className = "stale";
}

// The state and the plots are asked for apart, so that slow plots never hold up the state.
async function repeat(work, sleep) {
  for (;;) {
    const startMs = performance.now(), rested = sleep();
    if (!document.hidden) await work();
    await rested(Math.max(POLL_MS - (performance.now() - startMs), performance.now() - startMs));
  }
}
const rest = lengthMs => new Promise(resolve => setTimeout(resolve, lengthMs));
repeat(() => get("status").then(showReport, showSilence), () => rest);
repeat(async () => { for (const card of cards.values()) await card.draw().catch(() => card.isFrozen = false); }, () => {
  const woken = new Promise(resolve => wake = resolve);
  return lengthMs => Promise.race([woken, rest(lengthMs)]);
});
setInterval(() => performance.now() - answeredMs > STALE_MS && showSilence(), POLL_MS);
