// Helps with forms. Each of them works without this file.

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// After Back, a browser puts back what was typed last, which is not what the rows were filtered by.
addEventListener("pageshow", (event) => event.persisted && all("form[role=search]").forEach((form) => form.reset()));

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

for (const form of all("[data-selection]")) {
  const boxes = all("[name=ids]", form);
  const links = new Map(all("[data-export]", form).map((link) => [link, link.search]));
  const update = (event) => {
    if (event?.target.matches("[data-all]")) boxes.forEach((box) => (box.checked = event.target.checked));
    const chosen = boxes.filter((box) => box.checked);
    const count = chosen.flatMap((box) => box.value.split(",")).length;
    form.querySelector("[data-selected]").value = count ? `${count} selected of` : "";
    links.forEach((whole, link) => (link.search = [whole, ...chosen.map((box) => box.dataset.query)].join("&")));
  };
  form.addEventListener("change", update);
  update();
}

for (const select of all("select[name=revision]")) {
  const corpus = select.form.elements.corpus;
  const options = [...select.options];
  const update = () => {
    const chosen = select.selectedOptions[0];
    const own = options.filter((option) => (option.dataset.corpus ?? corpus.value) === corpus.value);
    select.replaceChildren(...own);
    select.selectedIndex = Math.max(0, own.indexOf(chosen));
  };
  corpus.addEventListener("change", update);
  update();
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

for (const output of all("[data-times]")) {
  const { cron, timezone } = output.form.elements;
  const query = () => String(new URLSearchParams({ cron: cron.value, timezone: timezone.value }));
  const update = async () => {
    const asked = query();
    const response = await fetch(`/schedules/times?${asked}`).catch(() => null);
    const text = response?.ok && !response.redirected ? await response.text() : "";
    if (asked === query()) output.value = text;
  };
  for (const input of [cron, timezone]) input.addEventListener("input", update);
  update();
}

// The link that `shadefuzz up` prints has the token after its #, which no server or log ever sees.
const signIn = document.getElementById("sign-in");
const linkToken = new URLSearchParams(location.hash.slice(1)).get("token");
if (linkToken) history.replaceState(null, "", location.pathname + location.search);
if (linkToken && signIn) {
  signIn.elements.token.value = linkToken;
  signIn.submit();
}
