// Fields that follow a choice, rows that come and go, and buttons that ask first.
(() => {
  const ROW = ".form-row, .lb-row";

  function follow() {
    const fieldsets = new Set();
    for (const input of document.querySelectorAll("[data-when]")) {
      // In an inline, the chooser has the same prefix as the field.
      const prefix = input.name.slice(0, -input.dataset.name.length);
      const chooser = input.form?.elements[prefix + input.dataset.when];
      const off = Boolean(chooser) && !input.dataset.is.split(" ").includes(chooser.value);
      input.closest(ROW)?.classList.toggle("lb-off", off);
      fieldsets.add(input.closest("fieldset"));
    }
    for (const fieldset of fieldsets) {
      fieldset?.classList.toggle("lb-off", !fieldset.querySelector(`:is(${ROW}):not(.lb-off)`));
    }
  }

  for (const event of ["DOMContentLoaded", "change", "formset:added"]) document.addEventListener(event, follow);

  document.addEventListener("change", (event) => {
    // Later, so that other listeners have seen the change. A form that came back with faults waits.
    const form = event.target.matches?.("[data-submits]") && event.target.form;
    if (form && !event.detail?.restored) setTimeout(() => form.requestSubmit());
  });

  document.addEventListener("click", (event) => {
    const chip = event.target.closest?.("[data-fills]");
    if (chip) chip.form.elements[chip.dataset.fills].value = chip.value;
  });

  document.addEventListener("click", ({ target }) => {
    const tree = target.closest?.(".lb-tree");
    if (tree && target.matches("[data-removes]")) {
      const members = target.closest(".lb-members");
      target.parentElement.parentElement.remove();
      members.lastElementChild.querySelector("button").focus();
    } else if (tree && target.matches("[data-adds]")) {
      const row = tree.querySelector(`template[data-kind=${target.dataset.adds}]`).content.firstElementChild.cloneNode(true);
      // A new inline has its number in every name but those inside a template.
      const name = tree.querySelector(":scope > input").name;
      for (const input of row.querySelectorAll("[name]")) input.name = name + input.name.match(/-\w+$/)[0];
      target.parentElement.before(row);
      [...row.querySelectorAll("textarea, [data-adds]")].find((input) => input.offsetParent).focus();
    }
  });

  document.addEventListener("submit", (event) => {
    const questions = document.getElementById("action-questions");
    const action = event.target.id === "changelist-form" && event.target.elements.action?.value;
    const question = event.target.dataset.confirm || (action && questions && JSON.parse(questions.textContent)[action]);
    if (question && !confirm(question)) event.preventDefault();
  });
})();
