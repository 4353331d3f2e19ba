// Draws the plots, and keeps a live page current. The new page is merged in, so scrolling, selection and focus stay.

const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

// Counts have only whole numbers on their axis.
const STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((unit) => [unit, 2 * unit, 5 * unit]);

let plots = [];
function drawPlots() {
  plots.forEach((plot) => plot.destroy());
  plots = [...document.querySelectorAll("[data-plot]")].map((place) => {
    const axis = { stroke: color("--muted"), grid: { stroke: color("--line"), width: 1 }, ticks: { show: false } };
    const counts = "steps" in place.dataset;
    const line = { stroke: color("--accent"), fill: color("--accent-soft"), width: 2, points: { show: false } };
    const options = {
      width: place.clientWidth,
      height: place.clientHeight,
      legend: { show: false },
      cursor: { show: false },
      scales: { y: { range: (_, low, high) => [0, Math.max(1, high) * 1.1] } },
      axes: [{ ...axis, space: 80 }, counts ? { ...axis, size: 64, incrs: STEPS } : axis],
      series: [{}, counts ? { ...line, paths: uPlot.paths.stepped({ align: 1 }) } : line],
    };
    return new uPlot(options, JSON.parse(place.dataset.plot), place);
  });
}
drawPlots();
addEventListener("resize", drawPlots);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawPlots);

const live = document.getElementById("live");
const lost = document.getElementById("lost");

// Nothing moves under a button that is held down, or the click would be lost.
let isPressed = false;
addEventListener("pointerdown", () => (isPressed = true));
for (const name of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(name, () => (isPressed = false));

function selectedRange() {
  const selection = getSelection();
  return !selection.isCollapsed && selection.rangeCount > 0 ? selection.getRangeAt(0) : null;
}

async function refresh() {
  const response = await fetch(live.dataset.live, { signal: AbortSignal.timeout(10000) });
  // A form that waits for the user to sign in again is not taken away.
  if (document.querySelector("dialog[open]")) return;
  // The sign-in has ended, or what the page shows has been removed.
  if (response.redirected || response.status === 404) return location.assign(live.dataset.live);
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
  if (isPressed) return;
  const selected = selectedRange();
  const beforeNodeMorphed = (old) => !(old.nodeType === Node.TEXT_NODE && selected?.intersectsNode(old));
  const beforeAttributeUpdated = (name) => name !== "open";
  Idiomorph.morph(live, fresh, { callbacks: { beforeNodeMorphed, beforeAttributeUpdated } });
  drawPlots();
}

while (live?.dataset.live) {
  await new Promise((resolve) => setTimeout(resolve, 2000));
  lost.hidden = await refresh().then(() => true, () => false);
}
