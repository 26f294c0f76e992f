// Every page works without this script. It follows a job's progress, and moves the focus.

async function follow(box) {
  for (;;) {
    const reply = await fetch(box.dataset.progress).catch(() => null);
    if (!reply) {
      box.textContent = "askwise has stopped. Start it again, and open its new link.";
      return;
    }
    if (reply.status !== 200) return location.reload();
    const html = (await reply.text()).trim();
    if (html !== box.innerHTML.trim()) box.innerHTML = html; // from the app's own template
  }
}

document.querySelectorAll("[data-progress]").forEach(follow);

addEventListener("load", () => {
  const mistake = document.querySelector("input[type=text][aria-invalid], .mistake");
  mistake?.focus();
  mistake?.scrollIntoView({ block: mistake.offsetHeight > innerHeight / 2 ? "start" : "center" });
});

// A link to a field opens the fold that holds it.
addEventListener("click", (event) => {
  const field = document.getElementById(event.target.hash?.slice(1));
  field?.closest("details")?.setAttribute("open", "");
});

// Newly chosen files take the place of those that the app had kept.
addEventListener("change", ({ target }) => {
  if (target.type !== "file" || !target.files.length) return;
  target.classList.remove("filled");
  target.parentElement.querySelectorAll(".upload").forEach((kept) => kept.remove());
});

// A file that misses its field must not replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.target.type === "file" || event.preventDefault());
}
