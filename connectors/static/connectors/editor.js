// The pipe editor. The page holds the draft; the server draws each pipe's form, checks it, and tries the sample.
(() => {
  const form = document.getElementById("editor");
  const list = document.getElementById("pipes");
  const all = (selector, within = form) => [...within.querySelectorAll(selector)];
  let sample = "", added = 0, asked = 0, timer, unsaved = false, saving = false, triedToSave = false;

  async function call(wanted, more = {}, extra = []) {
    const body = new FormData();
    const inputs = JSON.stringify([...new FormData(form), ...extra]);
    const token = form.elements.csrfmiddlewaretoken.value;
    // A form would send its line breaks as CRLF, but inside JSON they stay as they are.
    for (const pair of Object.entries({do: wanted, csrfmiddlewaretoken: token, inputs, ...more})) body.append(...pair);
    try {
      return await (await fetch(location.pathname, {method: "POST", body})).json();
    } catch {
      return {errors: {"": "The server gave no answer. Sign in again in another tab if need be, and try again."}};
    }
  }

  const faultOf = (place) => place.querySelector(":scope > .lb-fault");

  function show({errors = {}, samples}) {
    for (const place of all("[data-for]:not([data-for=sample])")) {
      const name = place.dataset.for;
      // Nobody is told off for an id that they have not yet come to.
      const early = name === "key" && !triedToSave && !form.elements.key.value;
      faultOf(place).textContent = early ? "" : errors[name] ?? "";
      if (faultOf(place).textContent) place.closest("details")?.setAttribute("open", "");
    }
    // The server has escaped every value in these tables.
    if (samples) for (const place of all("[data-after]")) place.innerHTML = samples[place.dataset.after] ?? "";
  }

  async function preview() {
    const mine = ++asked;
    const answer = await call("preview", {sample});
    if (mine === asked) show(answer);
  }

  function describe() {
    for (const pipe of list.children) {
      const [label, branch] = ["label", "branch"].map((name) => form.elements[`${pipe.dataset.for}-${name}`].value);
      pipe.querySelector(".lb-where").textContent = [label, branch && `on the branch ${branch}`].filter(Boolean).join(", ");
      pipe.classList.toggle("lb-on-branch", Boolean(branch));
    }
  }

  function changed() {
    unsaved = true;
    describe();
    clearTimeout(timer);
    timer = setTimeout(preview, 500);
  }

  async function draw(uid, extra) {
    const answer = await call("pipe", {uid}, extra);
    if (!answer.html) return show(answer);
    return document.createRange().createContextualFragment(answer.html).firstElementChild;
  }

  async function takeSample(given) {
    const answer = await call("sample", given);
    faultOf(form.querySelector("[data-for=sample]")).textContent = answer.errors?.[""] ?? "";
    if (!answer.sample) return;
    sample = answer.sample;
    await preview();
  }

  const actions = {
    async add() {
      const uid = `n${++added}`;
      const pipe = await draw(uid, [[`${uid}-name`, document.getElementById("new-pipe").value]]);
      if (!pipe) return;
      list.insertBefore(pipe, list.querySelector(":scope > [data-pipe=Terminal]:last-child"));
      pipe.scrollIntoView({block: "center"});
    },
    remove: (button, pipe) => pipe.remove(),
    up: (button, pipe) => pipe.previousElementSibling && pipe.after(pipe.previousElementSibling),
    down: (button, pipe) => pipe.nextElementSibling && pipe.before(pipe.nextElementSibling),
    addRow(button) {
      button.before(button.parentElement.querySelector("template").content.cloneNode(true));
      button.previousElementSibling.firstElementChild.focus();
    },
    dropRow: (button) => button.parentElement.remove(),
  };

  form.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-do]");
    if (!button) return;
    if (button.dataset.do === "sample") return takeSample({source: button.value});
    await actions[button.dataset.do](button, button.closest(".lb-pipe"));
    changed();
  });

  form.addEventListener("input", async ({target}) => {
    if (target.id === "sample-file") {
      if (target.files.length) await takeSample({file: target.files[0]});
      target.value = "";
    } else if (target.name) {
      if (target.hasAttribute("data-redraw")) await redraw(target.closest(".lb-pipe"));
      changed();
    }
  });

  async function redraw(old) {
    const uid = old.dataset.for;
    const pipe = await draw(uid);
    if (!pipe) return;
    for (const name of [`${uid}-label`, `${uid}-branch`]) pipe.querySelector(`[name="${name}"]`).value = form.elements[name].value;
    old.replaceWith(pipe);
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (saving) return;
    saving = triedToSave = true;
    clearTimeout(timer);
    asked++;
    const answer = await call("save", {sample});
    if (answer.url) {
      unsaved = false;
      return location.assign(answer.url);
    }
    saving = false;
    show({...answer, errors: {"": "Nothing was saved. See the messages above.", ...answer.errors}});
    form.querySelector(".lb-fault:not(:empty)").scrollIntoView({block: "center"});
  });

  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  describe();
  if (document.getElementById("last-run")) takeSample({});
})();
