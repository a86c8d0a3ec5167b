// What the user's actions set off, and the first search.

const PAUSE_MS = 200; // in typing, before a search starts

form.addEventListener("input", ({ target }) => {
  supersede();
  showForm();
  later(() => search({ mayScroll: target === $("row") }), PAUSE_MS);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  search({ mayFocus: true, mayScroll: true });
});
$("as-page").addEventListener("click", () => {
  form.elements.kind.value = "html";
  form.requestSubmit();
});
$("row").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});
$("copy").addEventListener("click", () => {
  // navigator.clipboard is missing on plain HTTP, which is all that the server speaks.
  getSelection().selectAllChildren($("curl"));
  document.oncopy = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", command);
  };
  $("copy").textContent = document.execCommand("copy") ? "Copied" : "Selected";
  document.oncopy = null;
});

$("options").open = isWide.matches;
showForm();
search({ mayFocus: true });
