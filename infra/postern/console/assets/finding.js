// The pages work without this file. It adds the browser's time zone, and a search that goes on by itself.
"use strict";

{
  // A search that nobody watches must not read a whole stack.
  const maxLookMillis = 30000;
  const maxStretchMillis = 30000;
  const pageSize = 50;
  const byId = (id) => document.getElementById(id);

  const shareZone = () => {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const cookie = "postern-zone=" + zone;
    const isSet = () => document.cookie.split("; ").includes(cookie);
    if (isSet()) return;
    document.cookie = cookie + "; path=/; samesite=strict";
    const shown = document.querySelector("[data-zone]")?.dataset.zone;
    if (shown && shown !== zone && isSet()) location.reload();
  };

  // addStretch adds the next stretch of the list to the page.
  const addStretch = (page) => {
    for (const id of ["seen", "unsearched"]) {
      const count = page.getElementById(id);
      if (!count) continue;
      count.textContent = Number(count.textContent) + Number(byId(id).textContent);
      count.parentElement.hidden = count.textContent === "0";
    }
    byId("progress").replaceChildren(...page.getElementById("progress").childNodes);
    byId("older").replaceWith(page.getElementById("older"));
    const table = document.querySelector("table.events");
    table.tBodies[0].append(...page.querySelectorAll("table.events tbody tr"));
    table.hidden = !table.tBodies[0].rows.length;
    if (table.hidden) byId("none").replaceWith(page.getElementById("none"));
    else byId("none")?.remove();
    const next = page.getElementById("further").getAttribute("href");
    if (next) byId("further").setAttribute("href", next);
    else byId("further").removeAttribute("href");
  };

  const fetchStretch = async (halted) => {
    const signal = AbortSignal.any([halted, AbortSignal.timeout(maxStretchMillis)]);
    const response = await fetch(byId("further").href, { signal }).catch(() => {
      throw new Error("the console or the stack did not answer");
    });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) throw new Error((page.getElementById("problem") ?? page.body).textContent);
    return page;
  };

  const lookFurther = async () => {
    const further = byId("further");
    const halt = byId("halt");
    const rows = () => document.querySelectorAll("table.events tbody tr").length;
    const enough = (Math.floor(rows() / pageSize) + 1) * pageSize;
    const end = Date.now() + maxLookMillis;
    const halting = new AbortController();
    const hadFocus = document.activeElement === further;
    halt.onclick = () => halting.abort();
    halt.hidden = false;
    further.hidden = true;
    if (hadFocus) halt.focus();
    try {
      while (further.href && rows() < enough && Date.now() < end) addStretch(await fetchStretch(halting.signal));
    } catch (error) {
      if (!halting.signal.aborted) byId("progress").append(" The search stopped: " + error.message);
    }
    further.hidden = !further.href;
    if (document.activeElement === halt) further.focus();
    halt.hidden = true;
  };

  shareZone();

  byId("further")?.addEventListener("click", (event) => {
    event.preventDefault();
    event.stopPropagation(); // no other page is loading
    lookFurther();
  });
  if (byId("further")?.href) lookFurther();

  // After Back, a browser puts in what was typed last, which belongs to the page that was left.
  addEventListener("pageshow", (event) => event.persisted && byId("filters")?.reset());

  // Enter would choose the first action, which may not be the one that the reason is for.
  byId("reason")?.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());

  // A download leaves this page in place, so it must not start the sign of loading.
  byId("download")?.addEventListener("click", (event) => event.stopPropagation());
}
