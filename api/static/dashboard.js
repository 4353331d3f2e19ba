// Every page works without this file. It adds plots, zoom, copying and dropping.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

let plots = [];
function drawPlots() {
  plots.forEach((plot) => plot.destroy());
  plots = all("[data-plot]").map((place) => {
    const axis = { stroke: color("--muted"), grid: { stroke: color("--line"), width: 1 }, ticks: { show: false } };
    const counts = "steps" in place.dataset;
    const line = { stroke: color("--accent"), fill: color("--accent-soft"), width: 2, points: { show: false } };
    const options = {
      width: place.clientWidth,
      height: place.clientHeight,
      legend: { show: false },
      cursor: { show: false },
      scales: { y: { range: (_, low, high) => [0, Math.max(1, high) * 1.1] } },
      axes: [{ ...axis, space: 80 }, counts ? { ...axis, incrs: [1, 2, 5, 10, 20, 50, 100, 500, 1000] } : axis],
      series: [{}, counts ? { ...line, paths: uPlot.paths.stepped({ align: 1 }) } : line],
    };
    return new uPlot(options, JSON.parse(place.dataset.plot), place);
  });
}
drawPlots();
addEventListener("resize", drawPlots);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawPlots);

// A live page is replaced as it runs, so the keyboard's place is put back.
let focused = -1;
const controls = () => all("#live a, #live button");
document.addEventListener("htmx:beforeSwap", () => (focused = controls().indexOf(document.activeElement)));
document.addEventListener("htmx:afterSwap", () => {
  drawPlots();
  controls()[focused]?.focus({ preventScroll: true });
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

for (const button of all("[data-copy]")) {
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    try {
      await navigator.clipboard.writeText(source.textContent);
    } catch {
      // Over plain http a page has no clipboard but the selection's.
      source.closest("details")?.setAttribute("open", "");
      getSelection().selectAllChildren(source);
      document.execCommand("copy");
    }
    button.textContent = "Copied";
  });
}

for (const slider of all("[data-zoom]")) {
  const panes = all("[data-pictures] .pane");
  slider.addEventListener("input", () => {
    const [first] = panes;
    const x = (first.scrollLeft + first.clientWidth / 2) / first.scrollWidth;
    const y = (first.scrollTop + first.clientHeight / 2) / first.scrollHeight;
    panes.forEach((pane) => (pane.firstElementChild.style.width = `${slider.value * 100}%`));
    first.scrollTo(x * first.scrollWidth - first.clientWidth / 2, y * first.scrollHeight - first.clientHeight / 2);
  });
  for (const pane of panes) {
    const image = pane.firstElementChild;
    pane.addEventListener("scroll", () => panes.forEach((other) => other.scrollTo(pane.scrollLeft, pane.scrollTop)));
    image.addEventListener("pointermove", (event) => {
      const scale = image.naturalWidth / image.clientWidth;
      const [x, y] = [event.offsetX, event.offsetY].map((offset) => Math.floor(offset * scale));
      document.querySelector("[data-pixel]").value = `pixel (${x}, ${y})`;
    });
  }
}

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [new File([file], entry.fullPath.slice(1))];
  }
  const reader = entry.createReader();
  const found = [];
  for (;;) {
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!some.length) return found;
    for (const inner of some) found.push(...(await filesUnder(inner)));
  }
}

for (const zone of all("[data-drop]")) {
  const input = zone.querySelector("input");
  const suggestName = () => (input.form.elements.name.value ||= input.files[0]?.name.split(/[/.]/)[0] ?? "");
  input.addEventListener("change", suggestName);
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const lists = dropped.map((item) => (item.webkitGetAsEntry() ? filesUnder(item.webkitGetAsEntry()) : [item.getAsFile()]));
    const chosen = new DataTransfer();
    (await Promise.all(lists)).flat().forEach((file) => chosen.items.add(file));
    input.files = chosen.files;
    suggestName();
  });
}

all("[data-zone]").forEach((input) => (input.value = Intl.DateTimeFormat().resolvedOptions().timeZone));

// The link that `shadefuzz up` prints has the token after its #, which no server or log ever sees.
const signIn = document.getElementById("sign-in");
const linkToken = new URLSearchParams(location.hash.slice(1)).get("token");
if (linkToken) history.replaceState(null, "", location.pathname + location.search);
if (linkToken && signIn) {
  signIn.elements.token.value = linkToken;
  signIn.submit();
}
