const form = document.getElementById("ask");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const authorization = `Token ${document.getElementById("key").value.trim()}`;
  try {
    const answer = await fetch(form.dataset.schema, { headers: { authorization } });
    const spec = await answer.json();
    if (!answer.ok) throw new Error(spec.detail);
    form.remove();
    const ui = SwaggerUIBundle({
      spec,
      dom_id: "#calls",
      validatorUrl: null,
      onComplete: () => ui.preauthorizeApiKey("key", authorization),
    });
  } catch (error) {
    document.getElementById("problem").textContent = error.message;
  }
});
