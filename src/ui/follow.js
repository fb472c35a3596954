// Keeps an open page current. The server renders every view, and this only swaps in the newer one.

const POLL_MILLISECONDS = 1000;

let version = document.body.dataset.version;
let shown = document.querySelector("main")?.innerHTML;

/**
 * A swap would lose what is being typed or selected.
 * @returns {boolean}
 */
function isInUse() {
  const isTyping = document.activeElement?.matches("main input, main select") ?? false;
  return isTyping || getSelection()?.isCollapsed === false;
}

/**
 * Replaces the view, and gives the focus back to the same link or button.
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function swap(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  /** @param {Element} element */
  const identity = (element) => element.getAttribute("href") ?? element.outerHTML;
  old.replaceChildren(...fresh.childNodes);
  const twin = focused && [...old.querySelectorAll("a, button")].find((it) => identity(it) === identity(focused));
  if (twin instanceof HTMLElement) {
    twin.focus({ preventScroll: true });
  }
}

/** @returns {Promise<void>} */
async function refresh() {
  const reply = await fetch("version");
  if (!reply.ok) {
    throw new Error("another command has the port");
  }
  const isBehind = (await reply.text()) !== version;
  document.querySelector("#waiting")?.toggleAttribute("hidden", !(isBehind && isInUse()));
  if (!isBehind || isInUse()) {
    return;
  }
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  const [old, fresh] = [document, page].map((it) => it.querySelector("main"));
  if (!old || !fresh || isInUse()) {
    return;
  }
  version = page.body.dataset.version;
  document.querySelector("#as-of")?.replaceChildren(page.querySelector("#as-of")?.textContent ?? "");
  if (fresh.innerHTML !== shown) {
    shown = fresh.innerHTML;
    swap(old, fresh);
  }
}

/** @returns {Promise<void>} */
async function poll() {
  const isConnected = await (document.hidden ? Promise.resolve() : refresh()).then(
    () => true,
    () => false,
  );
  document.querySelector("#stopped")?.toggleAttribute("hidden", isConnected);
  setTimeout(poll, POLL_MILLISECONDS);
}

setTimeout(poll, POLL_MILLISECONDS);
