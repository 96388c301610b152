// The theme's filters, user menu and switches for the sidebar and the colours answer only to the mouse.
(() => {
  const CLICKED = "[x-on\\:click]:not(button, input, a[href], #changelist-filter-close)";
  const reachable = () => [...document.querySelectorAll("a[href], button, [role=button]")].filter((each) => each.offsetParent);

  document.addEventListener("DOMContentLoaded", () => {
    for (const control of document.querySelectorAll(CLICKED)) {
      control.tabIndex = 0;
      control.role = "button";
      if (control.getAttribute("x-on:click").startsWith("sidebar")) control.ariaLabel = "Show or hide the navigation";
    }
  });

  document.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key) || !event.target.matches?.(CLICKED)) return;
    event.preventDefault();
    const before = new Set(reachable());
    event.target.click();
    // What it opens may stand anywhere in the page.
    setTimeout(() => reachable().find((each) => !before.has(each))?.focus(), 100);
  });
})();
