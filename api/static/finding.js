// Zooms a finding's three pictures together, and goes to a wrong pixel.

const slider = document.querySelector("[data-zoom]");
const panes = [...document.querySelectorAll("[data-pictures] .pane")];
const [first] = panes;
const PIXELS_ACROSS = 16;

// `x` and `y` are shares of the picture, and come to the middle.
function zoomTo(x, y) {
  for (const pane of panes) pane.firstElementChild.style.width = `${slider.value * 100}%`;
  const { width, height } = first.firstElementChild;
  for (const pane of panes) pane.scrollTo(x * width - pane.clientWidth / 2, y * height - pane.clientHeight / 2);
  placeMarkers();
}

let marked = null;
function placeMarkers() {
  for (const [image, marker] of marked ? panes.map((pane) => pane.children) : []) {
    const side = image.width / image.naturalWidth;
    const [left, top] = marked.map((place) => `${place * side}px`);
    Object.assign(marker.style, { left, top, width: `${side}px`, height: `${side}px` });
    marker.hidden = false;
  }
}

function goTo(button) {
  const { naturalWidth, naturalHeight } = first.firstElementChild;
  marked = button.dataset.go.split(",").map(Number);
  slider.value = Math.max(slider.value, naturalWidth / PIXELS_ACROSS);
  zoomTo((marked[0] + 0.5) / naturalWidth, (marked[1] + 0.5) / naturalHeight);
}

slider?.addEventListener("input", () => {
  const { width, height } = first.firstElementChild;
  zoomTo((first.scrollLeft + first.clientWidth / 2) / width, (first.scrollTop + first.clientHeight / 2) / height);
});
addEventListener("resize", placeMarkers);

for (const pane of panes) {
  const image = pane.firstElementChild;
  pane.addEventListener("scroll", () => panes.forEach((other) => other.scrollTo(pane.scrollLeft, pane.scrollTop)));
  image.addEventListener("pointermove", (event) => {
    const [x, y] = [event.offsetX, event.offsetY].map((offset) => Math.floor((offset * image.naturalWidth) / image.width));
    document.querySelector("[data-pixel]").value = `pixel (${x}, ${y})`;
  });
}

const buttons = [...document.querySelectorAll("[data-go]")];
for (const button of buttons) button.addEventListener("click", () => goTo(button));
// A few wrong pixels cannot be seen in a whole picture.
if (buttons.length && buttons.length <= PIXELS_ACROSS) {
  await Promise.all(panes.map((pane) => pane.firstElementChild.decode()));
  goTo(buttons[0]);
}
