// The pages work without this file. It adds live updates, copying, confirmations and a sign of loading.
"use strict";

const statusLine = document.getElementById("status");

function say(text) {
  statusLine.textContent = text;
  statusLine.hidden = !text;
}

function loading() {
  document.body.classList.add("loading");
  setTimeout(() => document.body.matches(".loading") && say("Still waiting for the stack."), 4000);
}

// After Back, a browser would fill the form with the latest choices, though the rows are for the earlier choices.
for (const form of document.forms) {
  if (form.method === "get") form.setAttribute("autocomplete", "off");
}

addEventListener("pageshow", (event) => {
  // A page from the back-forward cache has old numbers and notices.
  if (event.persisted) location.reload();
  document.body.classList.remove("loading");
  say("");
});

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  else loading();
});

function isEdited(form) {
  return [...form.querySelectorAll("input, textarea")].some((field) => field.value !== field.defaultValue);
}

addEventListener("click", async (event) => {
  const link = event.target.closest("a[href^='/']");
  if (link?.matches("[data-leaves-form]") && isEdited(link.closest("form")) && !confirm("Leave this source, and lose your edit?")) {
    return event.preventDefault();
  }
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) loading();
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const label = button.textContent;
  try {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = label), 1500);
  } catch {
    say("The browser would not copy it. Select the text and copy it yourself.");
  }
});

addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    document.getElementById("find").focus();
  }
});

// A click is lost if its button is replaced or moved between the press and the release.
let pressed = false;
for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel"]) {
  addEventListener(type, (event) => (pressed = event.buttons !== 0), true);
}
// A menu or another window swallows the pointerup event.
for (const type of ["blur", "contextmenu"]) addEventListener(type, () => (pressed = false));

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function until(condition) {
  while (!condition()) await sleep(100);
}

// identity describes what a control does. Two nodes with the same identity count as the same control.
function identity(node) {
  const attributes = ["href", "action", "data-copy"].map((name) => node.getAttribute?.(name));
  return [node.nodeName, ...attributes, node.nodeName === "BUTTON" && [node.form?.getAttribute("action"), node.value]].join();
}

// patch makes the children of old like those of fresh, and keeps each node that has the same identity.
function patch(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((node, i) => {
    const present = old.childNodes[i];
    if (!present) old.append(node);
    else if (identity(present) !== identity(node)) present.replaceWith(node);
    else if (node.nodeType === Node.ELEMENT_NODE) patchElement(present, node);
    else if (present.data !== node.data) present.data = node.data;
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function patchElement(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    // Whether details are open is the reader's choice.
    if (name === "open") continue;
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  patch(old, fresh);
}

// update keeps the keyboard's place, though the focused control may be in another row now.
function update(live, fresh) {
  const focused = live.contains(document.activeElement) && identity(document.activeElement);
  patch(live, fresh);
  if (focused && identity(document.activeElement) !== focused) {
    const same = [...live.querySelectorAll("a, button")].find((e) => identity(e) === focused);
    (same ?? document.getElementById("main")).focus({ preventScroll: true });
  }
}

// read gives the page at an address, or the problem in words.
async function read(address) {
  try {
    const response = await fetch(address, { signal: AbortSignal.timeout(30000) });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.ok) return { page };
    const words = [...page.querySelectorAll("#problem, #advice")].map((e) => e.textContent);
    return { problem: words.join(" ") || page.body.textContent };
  } catch (error) {
    if (error.name === "TimeoutError") return { problem: "The console does not answer. Look at its terminal." };
    return { problem: "The console has stopped. Start it again, and open the new address that it prints." };
  }
}

let readAt = new Date();
let warning = "";

// warn says why the page is out of date. An empty reason clears the warning.
function warn(reason) {
  warning = reason && `This page is out of date: it shows ${readAt.toLocaleTimeString()}. ${reason}`;
  document.body.classList.toggle("outdated", Boolean(reason));
  say(warning);
}

function hasSelection(live) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(live);
}

// undisturbed waits until a change would cost the reader neither a click nor a selection. It reports whether text was selected.
async function undisturbed(live) {
  await until(() => !pressed || hasSelection(live));
  if (!hasSelection(live)) return false;
  say("Updates are paused while text is selected. Click elsewhere to go on.");
  await until(() => !pressed && !hasSelection(live));
  say(warning);
  return true;
}

// refresh reads the page again, and returns the milliseconds until the next time, or 0 for never.
async function refresh(live, every) {
  const late = setTimeout(() => warning || warn("The stack is slow to answer."), 2000);
  const { page, problem } = await read(location.href);
  clearTimeout(late);
  if (!page) {
    warn(problem);
    return every;
  }
  // The page was fetched before the pause, so fetch it again.
  if (await undisturbed(live)) return 1;
  const states = () => [...live.querySelectorAll(".state")].map((e) => e.textContent).join();
  const before = states();
  const next = Number(page.body.dataset.refresh);
  update(live, page.querySelector("[data-live]"));
  update(banners, page.getElementById("banners"));
  // A notice describes the state just after a change, so it goes once the state moves on.
  if (states() !== before || !next) document.getElementById("notice")?.remove();
  readAt = new Date();
  warn("");
  return next;
}

async function keepLive(live, every) {
  let wait = every;
  while (wait) {
    await sleep(wait);
    // A hidden tab should cost nothing.
    await until(() => !document.hidden);
    await undisturbed(live);
    wait = await refresh(live, every);
  }
}

// watchRedrive keeps the banner of a redrive up to date, even on a page that is not live.
async function watchRedrive() {
  while (banners.querySelector("[data-running]")) {
    await sleep(1000);
    const { page, problem } = await read(banners.dataset.address);
    if (!page) return say(problem);
    await until(() => !pressed);
    update(banners, page.getElementById("banners"));
  }
}

const banners = document.getElementById("banners");
keepLive(document.querySelector("[data-live]"), Number(document.body.dataset.refresh));
watchRedrive();
