// Sends a form once, and only when the service can take it, so that nothing that was typed or chosen is lost.

// The sign-in's own form token. Null if the sign-in has ended.
async function currentCsrf() {
  const response = await fetch("/csrf", { redirect: "manual", signal: AbortSignal.timeout(120000) });
  if (response.type === "opaqueredirect") return null;
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

// Gives the new sign-in's form token, or null if the user leaves it.
function signInAgain() {
  const dialog = document.getElementById("sign-in-again").content.firstElementChild.cloneNode(true);
  const alert = dialog.querySelector("[role=alert]");
  let csrf = null;
  dialog.querySelector("[data-close]").addEventListener("click", () => dialog.close());
  dialog.addEventListener("submit", async (event) => {
    event.preventDefault();
    const body = new URLSearchParams(new FormData(event.target));
    const response = await fetch("/sign-in", { method: "POST", body }).catch(() => null);
    if (response?.ok) {
      csrf = await response.text();
      return dialog.close();
    }
    alert.textContent = response?.status === 401 ? "That token is wrong or revoked." : "The service cannot sign you in now.";
    alert.hidden = false;
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(csrf))).finally(() => dialog.remove());
}

function sayUnsent(form) {
  const notice = Object.assign(document.createElement("p"), { id: "unsent", className: "notice bad", role: "alert" });
  notice.textContent = "The service does not answer, so nothing was sent. Try again shortly.";
  form.append(notice);
  notice.scrollIntoView({ block: "nearest" });
}

// The service acts once on a form that is sent twice, but only its first answer may show a secret.
const busyUntil = new WeakMap();
let checked = null;

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.elements.csrf || form === checked) return;
  event.preventDefault();
  if (performance.now() < busyUntil.get(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  busyUntil.set(form, Infinity);
  document.getElementById("unsent")?.remove();
  let csrf = null;
  try {
    const isLeaving = form.getAttribute("action") === "/sign-out";
    csrf = (await currentCsrf()) ?? (isLeaving ? "none" : await signInAgain());
  } catch {
    sayUnsent(form);
  }
  busyUntil.set(form, csrf ? performance.now() + 3000 : 0);
  if (!csrf) return;
  form.elements.csrf.value = csrf;
  checked = form;
  form.requestSubmit(event.submitter);
  checked = null;
});
