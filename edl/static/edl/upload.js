// Dropping a file on a DropWidget, and sending its form with a progress bar.
(() => {
  const zoneOf = (event) => event.target.closest?.(".lb-drop");
  const say = (zone, text) => (zone.querySelector(".lb-drop-text").textContent = text);
  const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

  function describe(zone) {
    const files = [...zone.querySelector("input").files];
    if (files.length) say(zone, files.map((file) => `${file.name} (${size(file.size)})`).join(", "));
  }

  document.addEventListener("change", (event) => zoneOf(event) && describe(zoneOf(event)));
  document.addEventListener("dragleave", (event) => zoneOf(event)?.classList.remove("lb-over"));
  document.addEventListener("dragover", (event) => {
    if (!zoneOf(event)) return;
    event.preventDefault();
    zoneOf(event).classList.add("lb-over");
  });
  document.addEventListener("drop", (event) => {
    const zone = zoneOf(event);
    if (!zone) return;
    event.preventDefault();
    zone.classList.remove("lb-over");
    const input = zone.querySelector("input");
    if (event.dataTransfer.files.length > 1 && !input.multiple) return say(zone, "Drop one file at a time.");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });

  // The form came back with faults. It replaces the one on the page, and keeps the chosen file.
  function showFaults(form, zone, html) {
    const answer = new DOMParser().parseFromString(html, "text/html");
    const fresh = answer.querySelector(".lb-drop")?.closest("form");
    if (answer.getElementById("login-form")) return location.reload();
    if (!fresh) return document.body.replaceWith(answer.body);
    fresh.querySelector(".lb-drop").replaceWith(zone);
    form.replaceWith(fresh);
    zone.querySelector("input").dispatchEvent(new CustomEvent("change", { bubbles: true, detail: { restored: true } }));
    fresh.scrollIntoView({ block: "start" });
  }

  document.addEventListener("submit", (event) => {
    const form = event.target;
    const zone = form.querySelector(".lb-drop");
    if (event.defaultPrevented || !zone?.querySelector("input").files.length) return;
    event.preventDefault();
    const bar = zone.querySelector("progress");
    if (!bar.hidden) return;
    bar.hidden = false;
    const address = new URL(form.getAttribute("action") || "", location.href).href.split("#")[0];
    const call = new XMLHttpRequest();
    call.upload.onprogress = ({ loaded, total }) => {
      bar.value = loaded / total;
      say(zone, loaded < total ? `Uploading: ${size(loaded)} of ${size(total)}` : "Storing the file…");
    };
    call.onloadend = () => {
      bar.hidden = true;
      if (call.status === 204) location.assign(call.responseURL);
      else if (call.status === 200) showFaults(form, zone, call.responseText);
      else if (call.status === 413) say(zone, "The file is larger than the server takes.");
      else say(zone, `The upload failed (${call.status || "no connection"}). Try again.`);
    };
    call.open("POST", address);
    call.setRequestHeader("X-Loadbay-Upload", "1");
    call.send(new FormData(form, event.submitter));
  });
})();
